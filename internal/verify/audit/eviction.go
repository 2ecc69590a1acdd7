package audit

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

// evictions checks promise 9. It must see each write after the gangs have.
type evictions struct {
	*gangs
	groups  *podGroups
	classes revisions[priorityClasses]
	// jobs has what each job of any kind says about evictions.
	jobs map[types.UID]*revisions[jobTerms]
	// failedMarks is by job.
	failedMarks map[types.UID]*Write
	steady      steadySpell
}

func newEvictions(g *gangs, groups *podGroups) *evictions {
	return &evictions{
		gangs:       g,
		groups:      groups,
		classes:     startingAt(priorityClasses{}),
		jobs:        map[types.UID]*revisions[jobTerms]{},
		failedMarks: map[types.UID]*Write{},
		steady:      steadySpell{demands: map[types.UID]jobDemand{}},
	}
}

// eviction is one entry of a victim's status, at the write that stored it.
type eviction struct {
	v1alpha1.Eviction
	victim, claimant *gangLife
}

func (e *evictions) observe(w *Write) {
	e.observeDemand(w)
	switch obj := w.Object.(type) {
	case *schedulingv1.PriorityClass:
		e.classes.replace(e.classes.current().after(w, obj), w.At, never)
	case *v1alpha1.Gang:
		if gang := e.current[plan.KeyOf(obj)]; gang != nil && w.Change == Modified {
			e.observeVictim(gang)
			e.noteGivingUp(gang)
		}
	case *corev1.Pod:
		e.observeVictimsPod(e.pods[obj.UID])
	default:
		e.observeJob(w)
		e.observeFailedMark(w)
	}
}

func (e *evictions) observeVictim(gang *gangLife) {
	whole := false
	for _, entry := range gang.Status.Evictions {
		known := slices.ContainsFunc(gang.before.Evictions, func(old v1alpha1.Eviction) bool {
			return old.ClaimID == entry.ClaimID && maps.Equal(old.Members, entry.Members)
		})
		if !known {
			whole = whole || len(entry.Members) == 0
			e.checkEviction(eviction{Eviction: entry, victim: gang, claimant: e.claimantOf(gang, entry)})
			e.notePodsOf(gang, entry)
		}
	}
	if justEvicted := evictedWhole(gang.Status) && !evictedWhole(gang.before); whole != justEvicted {
		report := e.about(gang.last)
		report(EvictionsPayOff, "gang %s was not taken back and evicted whole by one write", gang.Name)
	}
}

func evictedWhole(status v1alpha1.GangStatus) bool {
	return status.State == v1alpha1.GangTakenBack && status.Reason == reasonEvicted
}

// claimantOf returns nil unless a stored claim asks for just this eviction.
func (e *evictions) claimantOf(victim *gangLife, entry v1alpha1.Eviction) *gangLife {
	asks := func(v v1alpha1.Victim) bool {
		return v.UID == victim.UID && v.Cause == entry.Cause && maps.Equal(v.Members, entry.Members)
	}
	for _, gang := range e.claiming {
		if claim := gang.Status.Claim; claim.ID == entry.ClaimID && slices.ContainsFunc(claim.Victims, asks) {
			return gang
		}
	}
	return nil
}

func (e *evictions) checkEviction(ev eviction) {
	w := ev.victim.last
	if ev.claimant == nil {
		e.about(w)(EvictionsPayOff, "gang %s was evicted, and no stored claim names it", ev.victim.Name)
		return
	}
	if deletion := ev.claimant.deletion; deletion != nil && !e.unseenBy(w, deletion) {
		report := e.about(deletion, w)
		report(EvictionsPayOff, "gang %s was evicted for a gang that was known to be deleted", ev.victim.Name)
	}
	e.checkClaimFits(ev.claimant, w)
	e.checkAllowed(ev)
	e.checkShields(ev)
	e.checkClaimantMayEvict(ev)
	e.checkAboveMinimum(ev)
	e.checkRepeats(ev)
}

// checkAboveMinimum allows for no lag, since the eviction is a conditional write of the same Gang.
func (e *evictions) checkAboveMinimum(ev eviction) {
	gang := ev.victim
	report := e.about(gang.last)
	for _, set := range gang.Spec.PodSets {
		size := max(1, int(set.GroupSize))
		groups := map[int]bool{}
		for _, member := range members(ev.Members[set.Name]) {
			if listHas(set.Required, member) {
				report(EvictionsPayOff, "gang %s runs on without member %d of its minimum", gang.Name, member)
				return
			}
			groups[member/size] = true
		}
		for _, member := range members(set.Members) {
			s := seat{set: set.Name, member: member}
			if groups[member/size] && gang.seats[s] != "" && !listHas(set.Required, member) && !gang.losing(s) {
				report(EvictionsPayOff, "gang %s keeps member %d of a group that was evicted", gang.Name, member)
				return
			}
		}
	}
}

func (e *evictions) settled(time.Time) {
	for _, claimant := range e.claimants() {
		e.checkClaimAtRest(claimant)
	}
	e.checkPodsAtRest()
	for _, gang := range e.inOrder() {
		undone := func(entry v1alpha1.Eviction) bool { return len(entry.Members) > 0 && !entry.Done }
		if gang.Status.State != v1alpha1.GangTakenBack && slices.ContainsFunc(gang.Status.Evictions, undone) {
			e.about(gang.last)(ItSettles, "the eviction of members of gang %s stays half way", gang.Name)
		}
	}
}
