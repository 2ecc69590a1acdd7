package admission

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/policy"
)

// touchPatience is how long a claim stays for a victim that cannot be written. An API server gives up on any
// request by then.
const touchPatience = time.Minute

// claimWork is what one decision does about claims.
//
// A claim names one version of each victim, and only that version is ever evicted for it. So a claim may go once no
// victim is at its named version: no eviction can land after that.
type claimWork struct {
	plan.Snapshot
	fencing
	// These are by gang. next is the claim that it is to store, and leftAlone is set if no other write may go to it.
	next      []*v1alpha1.Claim
	leftAlone []bool
	effects   []plan.Effect
	urgent    bool
	// stuck is set if a claim keeps a victim that cannot be written.
	stuck bool

	gangs  []*parsedGang
	places map[plan.Key]int
	// standing has the IDs of all stored claims.
	standing map[string]bool
}

func planClaims(s plan.Snapshot, gangs []*parsedGang, f fencing, outcomes []policy.Outcome) *claimWork {
	w := &claimWork{Snapshot: s, fencing: f, gangs: gangs}
	w.next = make([]*v1alpha1.Claim, len(gangs))
	w.leftAlone = make([]bool, len(gangs))
	for i, g := range gangs {
		stored := g.Status.Claim
		switch outcome := &outcomes[i]; {
		case !g.short || f.storage[i] == policy.InDoubt:
			w.next[i] = stored
		case outcome.Claim != nil && outcome.Claim.ID == "":
			w.next[i] = newClaim(s, g.Gang, outcome.Claim)
		case stored != nil && outcome.Claim == nil:
			w.leftAlone[i] = w.touchVictims(stored)
		case outcome.Evicts:
			w.next[i] = w.evictFor(g)
		default:
			w.next[i] = stored
		}
	}
	return w
}

// find returns the place of a victim's Gang, unless that has gone.
func (w *claimWork) find(v v1alpha1.Victim) (place int, exists bool) {
	if w.places == nil {
		w.places = make(map[plan.Key]int, len(w.gangs))
		w.standing = map[string]bool{}
		for i, g := range w.gangs {
			w.places[g.request.Key] = i
			if claim := g.Status.Claim; claim != nil {
				w.standing[claim.ID] = true
			}
		}
	}
	place, exists = w.places[keyOf(v)]
	return place, exists && w.gangs[place].UID == v.UID
}

// mayBeAtNamedVersion is also true behind a lagging watch. A write then conflicts, and the Gang is read again.
func mayBeAtNamedVersion(g *v1alpha1.Gang, v v1alpha1.Victim) bool {
	order, err := resourceversion.CompareResourceVersion(g.ResourceVersion, v.ResourceVersion)
	return err == nil && order <= 0
}

// write sends a victim one write at most, and none beside a fence.
func (w *claimWork) write(place int, effect plan.Effect) {
	if w.leftAlone[place] || w.storage[place] == policy.InDoubt {
		return
	}
	w.leftAlone[place] = true
	w.effects = append(w.effects, effect.InIsolation())
	w.urgent = w.urgent || w.failures[effect.Target.Key] == nil
}

// touchVictims moves the victims off their named versions, and reports whether the claim has to stay until then.
func (w *claimWork) touchVictims(claim *v1alpha1.Claim) (stays bool) {
	for _, v := range claim.Victims {
		place, exists := w.find(v)
		if !exists || !mayBeAtNamedVersion(w.gangs[place].Gang, v) {
			continue
		}
		if failed := w.failures[keyOf(v)]; failed != nil && beyondTouch(failed, w.Now) {
			continue
		}
		w.write(place, gang.Touch(w.gangs[place].Gang, w.Leader))
		stays = true
	}
	return stays
}

// beyondTouch reports whether a victim has been unwritable for too long. The latest try at its eviction may still be
// on its way, however long ago the first one failed.
func beyondTouch(failed *plan.FailedEffect, now time.Time) bool {
	onItsWay := failed.Verb == plan.WriteStatus && failed.Outcome == plan.Unknown
	return !onItsWay && now.Sub(failed.Since) >= touchPatience
}

// evictFor evicts the victims that are at their named versions. It returns the claim with new versions for the others.
func (w *claimWork) evictFor(claimant *parsedGang) *v1alpha1.Claim {
	claim := claimant.Status.Claim.DeepCopy()
	for i, v := range claim.Victims {
		place, exists := w.find(v)
		if !exists {
			continue
		}
		g := w.gangs[place]
		if g.request.Ending || slices.Contains(g.request.EvictedFor, claim.ID) {
			continue
		}
		if mayBeAtNamedVersion(g.Gang, v) {
			w.write(place, w.eviction(g.Gang, v, claimant))
			w.stuck = w.stuck || w.unwritable[place]
			continue
		}
		claim.Victims[i].ResourceVersion = g.ResourceVersion
		// Any other write would outdate that version at once.
		w.leftAlone[place] = true
	}
	return claim
}

// probes are writes that change nothing, for the unwritable gangs that get no other. The engine would otherwise forget
// their failures, and a claim that is stuck would go from one such victim to the next for ever.
func (w *claimWork) probes(due []int) (probes []plan.Effect) {
	if !w.stuck {
		return nil
	}
	for i, g := range w.gangs {
		if !w.unwritable[i] || g.Status.PlacedAt == nil {
			continue
		}
		if !w.leftAlone[i] && w.storage[i] != policy.InDoubt && !slices.Contains(due, i) {
			probes = append(probes, plan.Gangs.WriteStatus(g.Gang).InIsolation())
		}
	}
	return probes
}

func (w *claimWork) eviction(g *v1alpha1.Gang, v v1alpha1.Victim, claimant *parsedGang) plan.Effect {
	eviction := v1alpha1.Eviction{
		ClaimID:       claimant.Status.Claim.ID,
		At:            metav1.NewTime(w.Now.Truncate(time.Second)),
		Cause:         v.Cause,
		Claimant:      claimant.Namespace + "/" + claimant.request.Job,
		ClaimantQueue: claimant.Spec.Queue,
		Members:       v.Members,
		Chain:         claimant.Spec.EvictionChain + 1,
	}
	isOver := func(e v1alpha1.Eviction) bool { return e.Done && !w.standing[e.ClaimID] }
	edited := *g
	edited.Status.Evictions = append(slices.DeleteFunc(slices.Clone(g.Status.Evictions), isOver), eviction)
	if len(v.Members) == 0 {
		edited.Status.State = v1alpha1.GangTakenBack
		edited.Status.Reason = string(tracking.Evicted)
		edited.Status.Message = gang.DescribeEviction(eviction)
	}
	return plan.Gangs.WriteStatus(&edited).Reaching(plan.Evicted, true)
}
