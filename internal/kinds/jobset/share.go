package jobset

import (
	"maps"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/decision"
	"muster.dev/muster/internal/kinds/kind"
	"muster.dev/muster/internal/schedule/gang"
)

// awaitsSet means that a Job waits for the gang of its set, whose own cause says more.
const awaitsSet tracking.Reason = "AwaitsJobSet"

// WatchesOfJobs implements kind.Host.
func (Kind) WatchesOfJobs() []plan.Watch {
	jobsOf := func(view plan.View, set types.UID) []plan.Key { return bySet.Keys(view, string(set)) }
	sets := JobSets.Watch(func(view plan.View, set *jobset.JobSet) []plan.Key { return jobsOf(view, set.UID) })
	sets.Ignores = sameToJobs
	gangs := plan.Gangs.Watch(func(view plan.View, g *v1alpha1.Gang) []plan.Key {
		if ref := metav1.GetControllerOfNoCopy(g); JobSets.Owns(ref) {
			return jobsOf(view, ref.UID)
		}
		return nil
	})
	// A gated pod that its Job has let go keeps the seat from the next until it is gone.
	strays := plan.Pods.Watch(func(view plan.View, pod *corev1.Pod) []plan.Key {
		if tracking.Gated(pod) && gang.JobOf(pod) == "" {
			return jobsOf(view, gang.HostOf(pod))
		}
		return nil
	})
	return []plan.Watch{sets, gangs, strays, plan.Jobs.Watch(nil, bySet)}
}

// sameToJobs spares all Jobs of a set a pass each time that its status counts one of them.
func sameToJobs(before, after plan.Object) bool {
	was := before.(*jobset.JobSet)
	is := after.(*jobset.JobSet)
	return was.UID == is.UID && was.Generation == is.Generation && over(was) == over(is) &&
		was.Status.Restarts == is.Status.Restarts && maps.Equal(was.Labels, is.Labels) &&
		was.Annotations[tracking.LedgerAnnotation] == is.Annotations[tracking.LedgerAnnotation]
}

// ShareOf implements kind.Host. It reads the set as its reconciler would, and stores nothing.
func (Kind) ShareOf(s plan.Snapshot, job *batchv1.Job) *kind.Share {
	key, owned := owner.KeyFor(job)
	if !owned {
		return nil
	}
	set := JobSets.Get(s.View, key)
	if set == nil || !metav1.IsControlledBy(job, set) {
		return shareOfMissing(key, set)
	}
	p := &pass{Pass: decision.Pass{Snapshot: s}, set: set}
	p.join()
	if queueOf(set, p.ledger.Ticket) == "" {
		return nil
	}
	place, current := slotOf(set, job)
	share := &kind.Share{Gang: p.Gang, Round: p.ledger.Ticket.Round, Set: place.entry}
	share.Waiting = tracking.Blocker{Reason: awaitsSet, Message: "it waits for the gang of the JobSet " + set.Name}
	linedUp := p.Gang != nil && p.ledger.Lineup.Restarts == set.Status.Restarts
	if current && linedUp && !over(set) && !suspended(set) {
		share.Size = p.ledger.Lineup.Widths[place.entry]
		share.First = place.index * share.Size
	}
	return share
}

// shareOfMissing keeps a Job that has overtaken its set from going around the queue. The namesake may be nil.
func shareOfMissing(key plan.Key, namesake *jobset.JobSet) *kind.Share {
	proof := JobSets.ConfirmAbsent(key)
	if namesake != nil {
		proof = JobSets.Confirm(namesake)
	}
	waiting := tracking.Blocker{Reason: awaitsSet, Message: "its JobSet " + key.Name + " has been deleted"}
	return &kind.Share{Waiting: waiting, Prerequisites: []plan.Effect{proof}}
}
