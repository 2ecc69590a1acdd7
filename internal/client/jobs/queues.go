package jobs

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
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
	// Waiting is in the order in which admission tries them.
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
	priorities := map[string]int32{}
	for _, class := range classes {
		priorities[class.Name] = class.Value
	}
	return lineUp(stored, gangs, priorities), nil
}

func lineUp(stored []*scheduling.Queue, gangs []*v1alpha1.Gang, priorities map[string]int32) []*Queue {
	queues := map[string]*Queue{}
	named := func(name string) *Queue {
		if queues[name] == nil {
			queues[name] = &Queue{Name: name, State: "Missing", Used: corev1.ResourceList{}, Waiting: []Waiter{}}
		}
		return queues[name]
	}
	for _, obj := range stored {
		q := named(obj.Name)
		q.State = string(cmp.Or(obj.Status.State, scheduling.QueueStateOpen))
		q.Priority = obj.Spec.Priority
		q.Weight = max(1, obj.Spec.Weight)
		q.Limit = obj.Spec.Capability
	}
	standing := func(g *v1alpha1.Gang) admission.Standing {
		return admission.StandingOf(g, priorities[g.Spec.PriorityClassName])
	}
	slices.SortFunc(gangs, func(a, b *v1alpha1.Gang) int { return standing(a).Compare(standing(b)) })
	for _, g := range gangs {
		switch q, job, roster := named(g.Spec.Queue), metav1.GetControllerOf(g), gang.Parse(g); {
		case job == nil || !roster.Open():
		case g.Status.PlacedAt == nil:
			q.Waiting = append(
				q.Waiting,
				Waiter{
					Namespace: g.Namespace,
					Job:       titleOf(job),
					UID:       job.UID,
					Priority:  standing(g).Priority,
					Pods:      g.Spec.Minimum,
					Since:     g.Spec.QueuedAt,
					Reason:    g.Status.Reason,
					Message:   g.Status.Message,
				},
			)
		default:
			used := fit.AmountsOf(q.Used)
			used.Add(roster.Allocated(), 1)
			q.Running++
			q.Used = used.List()
		}
	}
	return slices.SortedFunc(maps.Values(queues), func(a, b *Queue) int { return cmp.Compare(a.Name, b.Name) })
}

func titleOf(job *metav1.OwnerReference) string {
	if kind := kinds.All.JobOf(schema.FromAPIVersionAndKind(job.APIVersion, job.Kind)); kind != nil {
		return kind.Title(job.Name)
	}
	return job.Name
}
