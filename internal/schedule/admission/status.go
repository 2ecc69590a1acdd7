package admission

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/policy"
)

// store plans one status write for each gang whose outcome has changed. Writes that only reword a cause
// wait for a decision that has nothing urgent, by which time they are often outdated.
func store(s plan.Snapshot, gangs []*parsedGang, f fencing, decision policy.Decision) plan.Plan {
	p := plan.Plan{Recheck: decision.Recheck, Unhurried: true}
	l := lineOf(s, gangs, decision.Outcomes)
	claims := planClaims(s, gangs, f, decision.Outcomes)
	p.Unhurried = !claims.urgent
	var urgent, reworded []int
	for i, g := range gangs {
		outcome := &decision.Outcomes[i]
		newClaim := !sameClaim(g.Status.Claim, claims.next[i])
		writable := g.short && f.storage[i] != policy.InDoubt && !claims.leftAlone[i]
		if !writable || (!newClaim && !differs(g.Status, outcome)) {
			continue
		}
		switch {
		case !newClaim && l.carries(g) && onlyMovesUp(g.Status, outcome, l.contested):
			p.RecheckBy(l.movingUntil)
		case !newClaim && onlyRewords(g.Status, outcome):
			reworded = append(reworded, i)
		default:
			urgent = append(urgent, i)
			p.Unhurried = p.Unhurried && f.failures[g.request.Key] != nil
		}
	}
	due := urgent
	if p.Unhurried {
		due = append(due, reworded...)
	}
	// A write that was refused before will most likely be again, and the causes that count on it would flip back.
	isRetry := func(i int) bool {
		failed := f.failures[gangs[i].request.Key]
		return failed != nil && failed.Outcome == plan.Refused && f.storage[i] == policy.Stored
	}
	if differing := slices.Concat(urgent, reworded); slices.ContainsFunc(differing, isRetry) {
		due = slices.DeleteFunc(differing, func(i int) bool {
			keepsClaim := sameClaim(gangs[i].Status.Claim, claims.next[i])
			return keepsClaim && !givesRoom(&decision.Outcomes[i]) && !isRetry(i)
		})
	}
	writes := slices.Concat(f.fences, claims.effects, claims.probes(due))
	for _, i := range due {
		writes = append(writes, statusWrite(gangs[i].Gang, decision.Outcomes[i], claims.next[i], s.Now))
	}
	p.Then(writes...)
	return p
}

// givesRoom covers any change to the sums of a group or to a request for nodes, since others may get room by it.
func givesRoom(outcome *policy.Outcome) bool {
	return outcome.Placed || len(outcome.Seats) > 0 || outcome.Sums != policy.SumsUnchanged || outcome.AskChanged
}

func differs(status v1alpha1.GangStatus, outcome *policy.Outcome) bool {
	if gang.OnHold(status) {
		return givesRoom(outcome)
	}
	return !onlyRewords(status, outcome) || status.Message != outcome.Cause.Message
}

func onlyRewords(status v1alpha1.GangStatus, outcome *policy.Outcome) bool {
	return !givesRoom(outcome) && status.Reason == string(outcome.Cause.Reason) && rankOf(status) == outcome.NextRank
}

// onlyMovesUp reports whether a gang that has been told to wait for its turn or for room is still doing just that.
func onlyMovesUp(status v1alpha1.GangStatus, outcome *policy.Outcome, contested bool) bool {
	inLine := func(reason tracking.Reason) bool {
		return reason == tracking.Queued || reason == tracking.NoRoom || reason == tracking.QueueLimit
	}
	if givesRoom(outcome) || (contested && rankOf(status) != outcome.NextRank) {
		return false
	}
	return inLine(tracking.Reason(status.Reason)) && inLine(outcome.Cause.Reason)
}

func statusWrite(g *v1alpha1.Gang, outcome policy.Outcome, claim *v1alpha1.Claim, now time.Time) plan.Effect {
	r := gang.Parse(g)
	r.Status.Claim = claim
	r.Status.Reserved = outcome.NextRank > 0
	r.Status.ReservedRank = outcome.NextRank
	if !gang.OnHold(r.Status) {
		r.Status.Reason = string(outcome.Cause.Reason)
		r.Status.Message = outcome.Cause.Message
	}
	if outcome.Placed {
		placedAt := metav1.NewTime(now.Truncate(time.Second))
		r.Status.State = v1alpha1.GangStarting
		r.Status.PlacedAt = &placedAt
		r.Status.IncompleteSince = &placedAt
		r.Status.KeepsNodes = outcome.KeepsNodes
		r.Status.HeededRefusal = gang.LatestRefusal(g.Spec.Refusals)
	} else if r.Status.PlacedAt == nil {
		r.Status.State = v1alpha1.GangWaiting
	}
	if g.Spec.Group != nil {
		storeSums(&r.Status, outcome, now)
	}
	if outcome.AskChanged {
		r.Status.NodeRequest = nodeRequestOf(outcome.Ask, g.Status.NodeRequest)
	}
	addSeats(r, outcome.Seats)
	if len(outcome.Seats) > 0 {
		r.Status.Domains = outcome.Domains
	}
	withdrawn := outcome.AskChanged && outcome.Ask != nil && len(outcome.Ask.Members) == 0
	write := plan.Gangs.WriteStatus(r.Edited()).InIsolation()
	return write.Reaching(plan.Withdrawn, withdrawn).Reaching(plan.Placed, outcome.Placed)
}
