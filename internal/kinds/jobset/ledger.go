package jobset

import (
	"cmp"
	"maps"
	"slices"

	"sigs.k8s.io/jobset/pkg/constants"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/decision"
	"muster.dev/muster/internal/schedule/gang"
)

// ledger is what a set and its Jobs must agree on. Only the set's reconciler writes it.
type ledger struct {
	Ticket gang.Ticket `json:"gang,omitzero"`
	// Lineup is that of the ticket's round.
	Lineup lineup `json:"lineup,omitzero"`
}

// lineup says which Jobs a round is for, and so which member is whose. Any change to it starts a new round.
type lineup struct {
	// Restarts is the attempt of the set.
	Restarts int32 `json:"restarts,omitempty"`
	// Widths has the members of each Job, by the name of its replicated job.
	Widths map[string]int `json:"widths,omitempty"`
}

// join reads the ledger and finds the gang. If it cannot, the gang stays nil and the result says why.
func (p *pass) join() tracking.Blocker {
	if why := plan.Unreadable(p.set); why != "" {
		return tracking.Blocker{Reason: tracking.Unreadable, Message: why}
	}
	var err error
	p.ledger, err = decision.LoadLedger(&p.Pass, p.set, p.checkLedger, func() ledger { return ledger{} })
	if err != nil {
		return tracking.Blocker{Reason: tracking.UnknownLedgerVersion, Message: err.Error()}
	}
	p.Join(p.set, &p.ledger.Ticket)
	return tracking.Blocker{}
}

func (p *pass) checkLedger(l ledger) error {
	err := decision.CheckCount("the number of replicated jobs", len(l.Lineup.Widths), maxEntries)
	for _, name := range slices.Sorted(maps.Keys(l.Lineup.Widths)) {
		err = cmp.Or(err, decision.CheckCount("the number of a Job's members", l.Lineup.Widths[name], gang.MaxSize))
	}
	return cmp.Or(err, decision.CheckTicket(l.Ticket, p.Now))
}

// lineUp starts a new round if the last was for other Jobs.
func (p *pass) lineUp(wave []entry) {
	next := lineup{Restarts: p.set.Status.Restarts, Widths: map[string]int{}}
	for _, e := range wave {
		next.Widths[e.Name] = e.width
	}
	if p.outdates(next) {
		p.Gang.NextRound()
	}
	p.ledger.Lineup = next
}

// outdates asks the Gang's templates if the ledger has been rebuilt.
func (p *pass) outdates(next lineup) bool {
	if last := p.ledger.Lineup; len(last.Widths) > 0 {
		return last.Restarts != next.Restarts || !maps.Equal(last.Widths, next.Widths)
	}
	roster := p.Gang.Roster()
	return roster != nil && slices.ContainsFunc(roster.Sets, func(set *gang.Set) bool {
		_, linedUp := next.Widths[set.Name]
		return !linedUp || set.Template.Labels[constants.RestartsKey] != attemptOf(p.set)
	})
}

func (p *pass) storeLedger() []plan.Effect {
	encoded := tracking.EncodeLedger(p.set, p.ledger)
	if encoded == p.StoredLedger {
		return nil
	}
	return []plan.Effect{tracking.StoreLedger(JobSets.Resource, p.set, encoded).Announcing(p.Events...)}
}
