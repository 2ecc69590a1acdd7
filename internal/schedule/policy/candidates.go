package policy

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/schedule/fit"
)

// candidate is what can be evicted as one: a group of members above a gang's minimum, or a whole gang.
type candidate struct {
	gang *entry
	// members is empty for a whole gang.
	set     string
	members []int
	// occupants and own are the room that no other candidate has. work adds that of a whole gang's groups.
	occupants []*fit.Occupant
	own, work fit.Amounts
	groups    []*candidate
	// whole is nil unless this is a group of a gang that can go whole too.
	whole *candidate
	// chosen and gone are the state of the search at hand. A group is gone too if its whole gang is chosen.
	chosen, gone bool
}

func (c *candidate) isWhole() bool { return len(c.members) == 0 }

// candidatesOf returns a gang's groups, the highest members first, and then the whole gang.
func candidatesOf(e *entry) []*candidate {
	type groupKey struct {
		set    string
		number int
	}
	whole := &candidate{gang: e, own: fit.Amounts{}, work: fit.Amounts{}}
	groups := map[groupKey]*candidate{}
	for i, pod := range e.Pods {
		if pod.Leaving {
			continue
		}
		c := whole
		if surplus := e.Surplus[pod.Set]; surplus.Members.Has(pod.Member) {
			key := groupKey{set: pod.Set, number: pod.Member / max(1, surplus.GroupSize)}
			if groups[key] == nil {
				amounts := fit.Amounts{}
				groups[key] = &candidate{gang: e, set: pod.Set, own: amounts, work: amounts}
			}
			c = groups[key]
			c.members = append(c.members, pod.Member)
		}
		c.occupants = append(c.occupants, e.occupants[i])
		pod.Shape.AddTo(c.own, 1)
		pod.Shape.AddTo(whole.work, 1)
	}
	if o := e.floating; o != nil {
		whole.occupants = append(whole.occupants, o)
		o.AddTo(whole.own, 1)
		o.AddTo(whole.work, 1)
	}
	whole.groups = slices.SortedFunc(maps.Values(groups), func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(b.members[0], a.members[0]), cmp.Compare(a.set, b.set))
	})
	if !e.Evictable || len(whole.work) == 0 {
		return whole.groups
	}
	for _, group := range whole.groups {
		group.whole = whole
	}
	return append(slices.Clip(whole.groups), whole)
}

// pool is the candidates of all gangs that someone may evict now.
type pool struct {
	// all has the first to go first.
	all       []*candidate
	workloads workloads
	// totals has the room of the candidates, by leaf and priority.
	totals map[*queue]map[int32]fit.Amounts
	// protected has, for each leaf, the gang of least priority that has yet to reach its minimum runtime.
	protected []*entry
}

// protectedUntil allows for the time of a placement being stored in whole seconds.
func (e *entry) protectedUntil() time.Time {
	if e.queue.MinRuntime == 0 {
		return time.Time{}
	}
	return e.PlacedAt.Add(e.queue.MinRuntime + time.Second)
}

func (d *decision) candidates() *pool {
	if d.pool != nil {
		return d.pool
	}
	promised := map[*entry]bool{}
	for _, c := range d.claims {
		for _, victim := range c.untouched {
			promised[victim.gang] = true
		}
	}
	var gangs []*entry
	for _, e := range d.placed {
		allowed := e.queue.AllowsReclaim || e.queue.AllowsPreempt
		if !allowed || !e.placed() || e.Storage != Stored || e.Unwritable || promised[e] {
			continue
		}
		if e.Evictable || len(e.Surplus) > 0 {
			gangs = append(gangs, e)
		}
	}
	slices.SortFunc(gangs, firstToGo)
	var unprotected, protected []*entry
	seen := map[*queue]bool{}
	for _, e := range gangs {
		until := e.protectedUntil()
		if !until.After(d.Now) {
			unprotected = append(unprotected, e)
			continue
		}
		d.timer.RecheckBy(until)
		if !seen[e.queue] {
			seen[e.queue] = true
			protected = append(protected, e)
		}
	}
	d.pool = poolOf(unprotected)
	d.pool.protected = protected
	return d.pool
}

func firstToGo(a, b *entry) int {
	if order := cmp.Or(
		cmp.Compare(a.queue.priority(), b.queue.priority()),
		cmp.Compare(a.Priority, b.Priority),
	); order != 0 {
		return order
	}
	return cmp.Or(b.PlacedAt.Compare(a.PlacedAt), byStanding(b, a))
}

func poolOf(gangs []*entry) *pool {
	p := &pool{workloads: workloads{}, totals: map[*queue]map[int32]fit.Amounts{}}
	var wholes []*candidate
	for _, e := range gangs {
		for _, c := range candidatesOf(e) {
			if c.isWhole() {
				wholes = append(wholes, c)
			} else {
				p.all = append(p.all, c)
			}
			p.addToTotals(e, c.own)
			p.workloads.add(e.queue, c.work)
		}
	}
	p.all = append(p.all, wholes...)
	return p
}

func (p *pool) addToTotals(e *entry, amounts fit.Amounts) {
	if p.totals[e.queue] == nil {
		p.totals[e.queue] = map[int32]fit.Amounts{}
	}
	byPriority := p.totals[e.queue]
	if byPriority[e.Priority] == nil {
		byPriority[e.Priority] = fit.Amounts{}
	}
	byPriority[e.Priority].Add(amounts, 1)
}

// victimsOf names the gangs of some candidates, once each.
func victimsOf(chosen []*candidate, claimant *entry) (victims []Victim) {
	places := map[*entry]int{}
	for _, c := range chosen {
		e := c.gang
		if c.whole != nil && c.whole.chosen {
			continue
		}
		if _, named := places[e]; !named {
			places[e] = len(victims)
			victims = append(victims, Victim{Key: e.Key, UID: e.UID, Job: e.Job, Cause: causeOf(claimant, e)})
		}
		if c.isWhole() {
			continue
		}
		victim := &victims[places[e]]
		if victim.Members == nil {
			victim.Members = map[string]intset.Set{}
		}
		victim.Members[c.set] = victim.Members[c.set].Union(intset.Of(c.members...))
	}
	return victims
}

func causeOf(claimant, victim *entry) v1alpha1.EvictionCause {
	if claimant.queue == victim.queue {
		return v1alpha1.Preempt
	}
	return v1alpha1.Reclaim
}
