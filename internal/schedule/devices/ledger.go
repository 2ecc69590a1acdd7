package devices

import (
	"slices"

	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/structured"

	"muster.dev/muster/internal/core/plan"
)

// Ledger is which devices are taken, by claims that have them and by promises to those that are to.
// There is one for all nodes, since several can reach the same device.
type Ledger struct {
	catalog *Catalog
	// whole counts the grants that have a device to themselves, and shares has those of the devices that serve several.
	whole  map[structured.DeviceID]int
	shares map[structured.DeviceID][]*resourceapi.DeviceRequestAllocationResult
	// byClaim has the held grant of each claim that exists.
	byClaim map[plan.Key]*Grant

	outcomes map[attempt]outcome
	// wasted counts, by the specs of an attempt, the steps beyond usualSteps of the searches that found nothing.
	wasted  map[string]int
	encoded map[*resourceapi.ResourceClaimSpec]string
}

// Grant is the devices of one claim within a Ledger. They are taken for as long as any pod holds it.
type Grant struct {
	*allocation
	// claim is zero for one that is yet to be made.
	claim   plan.Key
	holders int
}

// NewLedger returns one in which all devices are free.
func NewLedger(catalog *Catalog) *Ledger {
	return &Ledger{
		catalog:  catalog,
		whole:    map[structured.DeviceID]int{},
		shares:   map[structured.DeviceID][]*resourceapi.DeviceRequestAllocationResult{},
		byClaim:  map[plan.Key]*Grant{},
		outcomes: map[attempt]outcome{},
		wasted:   map[string]int{},
		encoded:  map[*resourceapi.ResourceClaimSpec]string{},
	}
}

// Forget drops what the ledger has learnt by searching, and keeps what is held.
func (l *Ledger) Forget() {
	clear(l.outcomes)
	clear(l.wasted)
	clear(l.encoded)
}

// Hold adds a holder to each grant.
func (l *Ledger) Hold(grants []*Grant) {
	for _, g := range grants {
		g.holders++
		if g.holders == 1 {
			l.enter(g)
		}
	}
}

// Release undoes a Hold.
func (l *Ledger) Release(grants []*Grant) {
	for _, g := range grants {
		g.holders--
		if g.holders == 0 {
			l.strike(g)
		}
	}
}

func (l *Ledger) enter(g *Grant) {
	if g.claim.Name != "" {
		l.byClaim[g.claim] = g
	}
	for _, u := range g.uses {
		if u.share == nil {
			l.whole[u.id]++
		} else {
			l.shares[u.id] = append(l.shares[u.id], u.share)
		}
	}
}

func (l *Ledger) strike(g *Grant) {
	if l.byClaim[g.claim] == g {
		delete(l.byClaim, g.claim)
	}
	for _, u := range g.uses {
		if u.share == nil {
			l.whole[u.id]--
			continue
		}
		i := slices.Index(l.shares[u.id], u.share)
		l.shares[u.id] = slices.Delete(l.shares[u.id], i, i+1)
	}
}

// Allocated returns the grants of those claims of a pod that have their devices.
func (l *Ledger) Allocated(w *Wants) (grants []*Grant) {
	for _, one := range w.claims {
		if !one.isAllocated() {
			continue
		}
		g := l.byClaim[one.key()]
		if g == nil {
			g = &Grant{allocation: one.stored.allocation, claim: one.key()}
		}
		grants = append(grants, g)
	}
	return grants
}

// Promise returns grants for the other claims of a pod that has room on a node. If they cannot be met, the pod gets
// what comes closest, so that nobody else does.
func (l *Ledger) Promise(w *Wants, stock *Stock) (_ []*Grant, met bool) {
	grants, open := l.divide(w, stock)
	isAllocated := func(g *Grant) bool {
		return slices.ContainsFunc(w.claims, func(one want) bool { return one.isAllocated() && one.key() == g.claim })
	}
	grants = slices.DeleteFunc(grants, isAllocated)
	if len(open) == 0 {
		return grants, true
	}
	if w.Obstacle == "" {
		if found, objection := l.allocate(open, stock); objection == "" {
			return append(grants, found...), true
		}
	}
	return append(grants, l.seize(open, stock, 1)), false
}

// Try returns the grants that a new pod would hold on a node. If it cannot have them, the objection completes
// "3 nodes are …".
func (l *Ledger) Try(w *Wants, stock *Stock) (grants []*Grant, objection string) {
	if w.Obstacle != "" {
		return nil, "unable to allocate its claims"
	}
	grants, open := l.divide(w, stock)
	for _, g := range grants {
		if !g.reach.includes(stock.node) {
			return nil, "out of reach of the ResourceClaim " + g.claim.Name
		}
		if g.holders >= resourceapi.ResourceClaimReservedForMaxSize {
			return nil, "ruled out because the ResourceClaim " + g.claim.Name + " takes no more pods"
		}
	}
	found, objection := l.allocate(open, stock)
	if objection != "" {
		return nil, objection
	}
	return append(grants, found...), ""
}

// divide returns the grants that others hold already, and the claims that need devices on a node. A claim that all
// its pods have left is among those, since Kubernetes then takes its devices back.
func (l *Ledger) divide(w *Wants, stock *Stock) (held []*Grant, open []want) {
	for _, one := range w.claims {
		if g := l.byClaim[one.key()]; g != nil {
			held = append(held, g)
		} else if one.spec != nil && !stock.hasPlugin(one.resource) {
			open = append(open, one)
		}
	}
	return held, open
}

// Withhold returns a grant of as many free devices as so many pods could take on a node.
func (l *Ledger) Withhold(w *Wants, stock *Stock, pods int) *Grant {
	_, open := l.divide(w, stock)
	return l.seize(open, stock, int64(pods))
}

// seize goes by numbers alone. Where too few pass a request's selectors it takes others of the class, since a pod
// that is less particular may have been promised those that do.
func (l *Ledger) seize(open []want, stock *Stock, pods int64) *Grant {
	g := &Grant{allocation: &allocation{reach: reach{all: true}}}
	for _, one := range open {
		for _, o := range slices.Concat(one.requests...) {
			if o.class == nil || o.admin {
				continue
			}
			ofClass, _ := stock.selected(o.class.selection)
			selected := ofClass
			if l.catalog.surveyOf(o.selection).fault == nil {
				selected, _ = stock.selected(o.selection)
			}
			wanted := o.count * pods
			if o.count == 0 {
				wanted = int64(len(selected))
			}
			l.addFree(g, slices.Concat(selected, ofClass), wanted)
		}
	}
	return g
}

func (l *Ledger) addFree(g *Grant, candidates []*device, wanted int64) {
	for _, d := range candidates {
		if u := (use{id: d.id}); wanted > 0 && l.whole[d.id] == 0 && !slices.Contains(g.uses, u) {
			g.uses = append(g.uses, u)
			wanted--
		}
	}
}
