package admission

import (
	"slices"
	"time"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/devices"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/policy"
)

// InputOf returns what admission would give the policy. It needs a view that has Admission's watches.
func InputOf(view plan.View, now time.Time) policy.Input {
	gangs := allGangs.Derived(view, all)
	return survey(plan.Snapshot{View: view, Now: now}, gangs, allStored(gangs))
}

// FreshRequest returns what a gang would ask for if it lost all its room.
func FreshRequest(view plan.View, g *v1alpha1.Gang) *policy.Request {
	fresh := *g
	fresh.Status = v1alpha1.GangStatus{}
	fresh.Spec.PodSets = slices.Clone(g.Spec.PodSets)
	for _, seated := range g.Status.PodSets {
		isSeated := func(set v1alpha1.PodSet) bool { return set.Name == seated.Name }
		if i := slices.IndexFunc(fresh.Spec.PodSets, isSeated); i >= 0 {
			fresh.Spec.PodSets[i].Requests = seated.Requests
		}
	}
	roster := gang.Parse(&fresh)
	sets := claimingSets(roster)
	if len(sets) == 0 || !devices.InUse(view) {
		return requestOf(roster)
	}
	tally := fit.NewTally(view)
	request := withDevices(tally, policy.Gang{Request: requestOf(roster)}, sets)
	addClaimUse(request, tally, roster)
	return request
}

// Patience is how long a placed gang of some size may lack a required member before it is taken back.
func Patience(size int) time.Duration { return basePatience + time.Duration(size)*patiencePerMember }
