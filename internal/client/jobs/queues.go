package jobs

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/schedule/admission"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/queues"
)

// Queue is a queue with its gangs.
type Queue struct {
	Name string `json:"name"`
	// Parent is empty for the root, and for a queue that has no way to it.
	Parent string `json:"parent,omitempty"`
	// State is Missing for a queue that jobs name and that does not exist.
	State    string `json:"state"`
	Priority int32  `json:"priority"`
	Weight   int32  `json:"weight"`
	// Used, Running and Waiting are about the gangs that name this very queue, and Limit is its own capability.
	Used    corev1.ResourceList `json:"used"`
	Limit   corev1.ResourceList `json:"limit,omitempty"`
	Running int                 `json:"running"`
	// Waiting is in the order in which admission tries the jobs.
	Waiting  []Waiter `json:"waiting"`
	Share    Share    `json:"share,omitzero"`
	Problems []string `json:"problems,omitempty"`

	// Node is nil for a queue that is missing.
	Node *queues.Queue `json:"-"`
	// Runners are the jobs that Running counts.
	Runners []Runner `json:"-"`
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
	// NeverEvicts is set by a preemptionPolicy of Never.
	NeverEvicts bool `json:"-"`
}

// Reservation names the one that a reserved gang has, given the reason for which it waits.
func Reservation(reason string) string {
	if tracking.Reason(reason) == tracking.QueueLimit {
		return "the reservation for its queue's limit"
	}
	return "the reservation"
}

// lineUp returns the queues by name. It sorts the gangs.
func lineUp(tree *queues.Tree, l *lists) []*Queue {
	byName := map[string]*Queue{}
	named := func(name string) *Queue {
		if byName[name] == nil {
			byName[name] = newQueue(name, tree.Find(name))
		}
		return byName[name]
	}
	named(queues.Root)
	for _, obj := range l.queues {
		named(obj.Name).read(obj)
	}
	standing := admission.PrioritiesOf(l.classes).StandingOf
	slices.SortFunc(l.gangs, func(a, b *v1alpha1.Gang) int { return standing(a).Compare(standing(b)) })
	for _, g := range l.gangs {
		named(g.Spec.Queue).add(g, standing(g).Priority, l)
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *Queue) int { return cmp.Compare(a.Name, b.Name) })
}

// newQueue takes a node that may be nil.
func newQueue(name string, node *queues.Queue) *Queue {
	q := &Queue{Name: name, State: "Missing", Used: corev1.ResourceList{}, Waiting: []Waiter{}, Node: node}
	if node == nil {
		return q
	}
	q.State = string(scheduling.QueueStateOpen)
	q.Priority = node.Priority
	q.Weight = node.Weight
	if node.Parent != nil {
		q.Parent = node.Parent.Name
	}
	return q
}

func (q *Queue) read(obj *scheduling.Queue) {
	q.Limit = obj.Spec.Capability
	q.Problems = admission.ProblemsOf(obj, q.Node)
	if !queues.IsOpen(obj) {
		q.State = string(obj.Status.State)
	} else if q.Node.Obstacle.Reason == tracking.QueueClosed {
		// The status of a queue does not show that one above it is closed.
		q.State = string(scheduling.QueueStateClosed)
	}
}

// add counts a placed gang against the queue, and puts any other at the end of its line. One that holds its sums does
// both.
func (q *Queue) add(g *v1alpha1.Gang, priority int32, l *lists) {
	job := metav1.GetControllerOf(g)
	roster := gang.Parse(g)
	if job == nil || !roster.Open() {
		return
	}
	if g.Status.PlacedAt != nil || g.Status.HoldsSums {
		used := fit.AmountsOf(q.Used)
		used.Add(roster.Allocated(), 1)
		q.Used = used.List()
	}
	if g.Status.PlacedAt != nil {
		q.Running++
		q.Runners = append(q.Runners, Runner{
			Namespace: g.Namespace,
			Job:       l.titleOf(job),
			UID:       job.UID,
			Priority:  priority,
			Used:      roster.Allocated(),
			Shield:    shieldOf(g, job),
			group:     gang.GroupFor(g),
		})
		return
	}
	q.Waiting = append(q.Waiting, Waiter{
		Namespace: g.Namespace,
		Job:       l.titleOf(job),
		UID:       job.UID,
		Priority:  priority,
		Pods:      MinimumOf(g),
		Since:     g.Spec.QueuedAt,
		Reason:    g.Status.Reason,
		Message:   gang.CauseOf(g.Status),
		Reserved:  g.Status.Reserved,

		NeverEvicts: neverEvicts(g, l.classes),
	})
}

// MinimumOf is the number of pods that a gang starts with. Those of a PodGroup may have yet to be made.
func MinimumOf(g *v1alpha1.Gang) int32 {
	if gang.OnlySums(g) {
		return g.Spec.Group.MinMember
	}
	return g.Spec.Minimum
}

func (l *lists) titleOf(job *metav1.OwnerReference) string {
	if kind := kinds.All.ViewOf(schema.FromAPIVersionAndKind(job.APIVersion, job.Kind)); kind != nil {
		return cmp.Or(l.groupTitles[job.UID], kind.Title(job.Name))
	}
	return job.Name
}

// EvictValue is the value of muster.dev/evict that allows those causes, or "" for none.
func EvictValue(reclaim, preempt bool) string {
	var allowed []string
	if reclaim {
		allowed = append(allowed, "reclaim")
	}
	if preempt {
		allowed = append(allowed, "preempt")
	}
	return strings.Join(allowed, ",")
}
