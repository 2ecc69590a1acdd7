package jobs

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

// Runner is a job whose gang has room.
type Runner struct {
	Namespace, Job string
	UID            types.UID
	Priority       int32
	Used           fit.Amounts
	Shield         Shield

	// group is the key of its PodGroup, if it is one.
	group plan.Key
}

// Shield is what keeps a gang from being evicted whole, whatever its queue allows.
type Shield int

// The shields of a gang.
const (
	NoShield Shield = iota
	// NotPreemptable is the choice of the job's author.
	NotPreemptable
	// Exempt is for load tests, kube-system and the system priority classes.
	Exempt
)

func shieldOf(g *v1alpha1.Gang, job *metav1.OwnerReference) Shield {
	isSystem := func(set v1alpha1.PodSet) bool {
		return !gang.Evictable(&metav1.ObjectMeta{Namespace: g.Namespace}, &corev1.Pod{Spec: set.Template.Spec})
	}
	switch {
	case job.Kind == plan.LoadTests.Kind || slices.ContainsFunc(g.Spec.PodSets, isSystem):
		return Exempt
	case slices.ContainsFunc(g.Spec.PodSets, func(set v1alpha1.PodSet) bool { return !set.Evictable }):
		return NotPreemptable
	default:
		return NoShield
	}
}

// addPodShields finds the shields that running pods have and their templates lack.
func addPodShields(queues []*Queue, pods []plan.Object) {
	shielded := map[types.UID]bool{}
	shieldedGroups := map[plan.Key]bool{}
	for _, obj := range pods {
		pod, is := obj.(*corev1.Pod)
		if !is || !gang.Live(pod) || !gang.Shielded(pod) {
			continue
		}
		if job := gang.JobOf(pod); job != "" {
			shielded[job] = true
		}
		if tracking.InPodGroup(pod) {
			shieldedGroups[gang.GroupOf(pod)] = true
		}
	}
	for _, q := range queues {
		for i, runner := range q.Runners {
			if runner.Shield == NoShield && (shielded[runner.UID] || shieldedGroups[runner.group]) {
				q.Runners[i].Shield = NotPreemptable
			}
		}
	}
}

func neverEvicts(g *v1alpha1.Gang, classes []*schedulingv1.PriorityClass) bool {
	return g.Spec.NeverEvicts || slices.ContainsFunc(classes, func(class *schedulingv1.PriorityClass) bool {
		return class.Name == g.Spec.PriorityClassName && ptr.Deref(class.PreemptionPolicy, "") == corev1.PreemptNever
	})
}
