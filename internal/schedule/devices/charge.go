package devices

import (
	"muster.dev/muster/internal/core/plan"
)

// Charge is what the claims of a pod count as. It leaves out the resources that its containers request.
type Charge struct {
	// Least is what its own claims take of a node for sure, and Most is what they could take.
	Least, Most Counts
	// Shared is the most that each claim could take which other pods may name too.
	Shared map[plan.Key]Counts
}

// ChargeOf goes by what the claims ask for, so that it stays the same when they are allocated.
func (c *Catalog) ChargeOf(w *Wants) Charge {
	charge := Charge{Least: Counts{}, Most: Counts{}}
	for _, one := range w.claims {
		switch {
		case one.shared:
			if charge.Shared == nil {
				charge.Shared = map[plan.Key]Counts{}
			}
			charge.Shared[one.key()] = Counts{}
			c.addMost(charge.Shared[one.key()], one.requests)
		case one.resource == "":
			c.addMost(charge.Most, one.requests)
			c.addLeast(charge.Least, one.requests)
		}
	}
	return charge
}

func (c *Catalog) addMost(counts Counts, requests []request) {
	for _, r := range requests {
		for name, count := range c.mostTakenBy(r) {
			counts[name] += count
		}
	}
}

func (c *Catalog) addLeast(counts Counts, requests []request) {
	for _, r := range requests {
		if r.isExact() {
			counts[c.ResourceOf(r[0].className)] += r[0].count
		}
	}
}
