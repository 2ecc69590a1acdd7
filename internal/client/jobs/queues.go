package jobs

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/schedule/admission"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

// Queue is a queue with its gangs.
type Queue struct {
	Name string `json:"name"`
	// State is Missing for a queue that jobs name and that does not exist.
	State    string              `json:"state"`
	Priority int32               `json:"priority"`
	Weight   int32               `json:"weight"`
	Used     corev1.ResourceList `json:"used"`
	Limit    corev1.ResourceList `json:"limit,omitempty"`
	Running  int                 `json:"running"`
	// Waiting is in the order in which admission tries the jobs.
	Waiting []Waiter `json:"waiting"`
}

// Waiter is a job that waits in a queue.
type Waiter struct {
	Namespace string      `json:"namespace"`
	Job       string      `json:"job"`
	UID       types.UID   `json:"uid"`
	Priority  int32       `json:"priority"`
	Pods      int32       `json:"pods"`
	Since     metav1.Time `json:"since"`
	Reason    string      `json:"reason"`
	Message   string      `json:"message"`
	// Reserved is set on the job that no other may delay.
	Reserved bool `json:"reserved,omitempty"`
}

// Queues returns all queues by name.
func Queues(ctx context.Context, api *restapi.API) ([]*Queue, error) {
	stored, err := restapi.List(ctx, api, plan.Queues, metav1.NamespaceAll)
	if err != nil {
		return nil, err
	}
	gangs, err := restapi.List(ctx, api, plan.Gangs, metav1.NamespaceAll)
	if err != nil {
		return nil, err
	}
	classes, err := restapi.List(ctx, api, plan.PriorityClasses, metav1.NamespaceAll)
	if err != nil {
		return nil, err
	}
	return lineUp(stored, gangs, classes), nil
}

func lineUp(stored []*scheduling.Queue, gangs []*v1alpha1.Gang, classes []*schedulingv1.PriorityClass) []*Queue {
	queues := map[string]*Queue{}
	named := func(name string) *Queue {
		if queues[name] == nil {
			queues[name] = &Queue{Name: name, State: "Missing", Used: corev1.ResourceList{}, Waiting: []Waiter{}}
		}
		return queues[name]
	}
	for _, obj := range stored {
		queue := named(obj.Name)
		queue.State = string(cmp.Or(obj.Status.State, scheduling.QueueStateOpen))
		queue.Priority = obj.Spec.Priority
		queue.Weight = max(1, obj.Spec.Weight)
		queue.Limit = obj.Spec.Capability
	}
	standing := admission.PrioritiesOf(classes).StandingOf
	slices.SortFunc(gangs, func(a, b *v1alpha1.Gang) int { return standing(a).Compare(standing(b)) })
	for _, g := range gangs {
		named(g.Spec.Queue).add(g, standing(g).Priority)
	}
	return slices.SortedFunc(maps.Values(queues), func(a, b *Queue) int { return cmp.Compare(a.Name, b.Name) })
}

// add counts a placed gang against the queue, and puts any other at the end of its line.
func (q *Queue) add(g *v1alpha1.Gang, priority int32) {
	job := metav1.GetControllerOf(g)
	roster := gang.Parse(g)
	if job == nil || !roster.Open() {
		return
	}
	if g.Status.PlacedAt != nil {
		used := fit.AmountsOf(q.Used)
		used.Add(roster.Allocated(), 1)
		q.Used = used.List()
		q.Running++
		return
	}
	q.Waiting = append(q.Waiting, Waiter{
		Namespace: g.Namespace,
		Job:       titleOf(job),
		UID:       job.UID,
		Priority:  priority,
		Pods:      g.Spec.Minimum,
		Since:     g.Spec.QueuedAt,
		Reason:    g.Status.Reason,
		Message:   g.Status.Message,
		Reserved:  g.Status.Reserved,
	})
}

func titleOf(job *metav1.OwnerReference) string {
	if kind := kinds.All.JobOf(schema.FromAPIVersionAndKind(job.APIVersion, job.Kind)); kind != nil {
		return kind.Title(job.Name)
	}
	return job.Name
}
