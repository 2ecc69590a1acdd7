package admission

import (
	"time"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/policy"
)

// fencePatience is how long all gangs wait for a fence that fails, before admission goes on without the room in doubt.
const fencePatience = 2 * time.Second

// fencing rules out the placements that may still land unseen: an earlier leader's, and our own
// whose outcome is unknown.
type fencing struct {
	fences   []plan.Effect
	failures map[plan.Key]*plan.FailedEffect
	// These two are by gang.
	storage    []policy.Storage
	unwritable []bool
	// first is set if the fences should soon succeed, so that nothing is to be decided before they have.
	first bool
}

// allStored is the fencing of gangs to which no write has failed.
func allStored(gangs []*parsedGang) fencing {
	return fencing{
		failures:   map[plan.Key]*plan.FailedEffect{},
		storage:    make([]policy.Storage, len(gangs)),
		unwritable: make([]bool, len(gangs)),
	}
}

func planFences(s plan.Snapshot, gangs []*parsedGang) fencing {
	f := allStored(gangs)
	for i, failed := range s.FailedEffects {
		f.failures[failed.Target.Key] = &s.FailedEffects[i]
	}
	for i, g := range gangs {
		failed := f.failures[g.request.Key]
		lasting := failed != nil && s.Now.Sub(failed.Since) >= fencePatience
		f.unwritable[i] = lasting && failed.RetryAt.Sub(failed.Since) >= fencePatience
		switch {
		case !g.short && f.unwritable[i]:
			f.storage[i] = policy.Refused
		case !g.short:
			continue
		case !gang.Stamped(g.Gang, s.Leader) || mayLand(failed):
			f.storage[i] = policy.InDoubt
			f.fences = append(f.fences, nextFence(g.Gang, s.Leader, failed, lasting).InIsolation())
			f.first = f.first || !lasting || !failed.IsFence
		case failed == nil || !failed.RetryAt.After(s.Now):
			continue
		case failed.Outcome == plan.Refused || (lasting && failed.Fenced):
			f.storage[i] = policy.Refused
		}
	}
	return f
}

// mayLand reports whether a placement of ours may have landed unseen, or may land yet. The failure may be nil.
func mayLand(failed *plan.FailedEffect) bool {
	if failed == nil || failed.Fenced {
		return false
	}
	return failed.IsFence || failed.Outcome == plan.Unknown || failed.Unread
}

// nextFence tries each way to change a Gang's version in turn, since a policy that forbids one may allow another.
// Deleting a Gang that has no room loses nothing: its job makes it again, with the same place in line.
func nextFence(g *v1alpha1.Gang, leader string, failed *plan.FailedEffect, lasting bool) plan.Effect {
	barred := failed != nil && failed.IsFence && (lasting || failed.Outcome == plan.Refused)
	switch {
	case barred && failed.Verb == plan.Patch:
		return gang.StampStatus(g, leader)
	case barred && failed.Verb == plan.PatchStatus && g.Status.PlacedAt == nil:
		return plan.Gangs.Delete(g).IfUnchanged(g).AsFence()
	default:
		return gang.Stamp(g, leader)
	}
}
