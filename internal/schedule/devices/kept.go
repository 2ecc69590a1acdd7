package devices

import (
	"slices"

	"k8s.io/dynamic-resource-allocation/structured"
)

// Kept is devices that pods are to get later.
type Kept map[structured.DeviceID]bool

// Add keeps the devices of some grants.
func (k Kept) Add(grants []*Grant) {
	for _, g := range grants {
		for _, u := range g.uses {
			k[u.id] = true
		}
	}
}

// RoamingFor returns those devices of a stock that a pod on another node could want as well.
func RoamingFor(w *Wants, stock *Stock) Kept {
	if stock.plain || w.Obstacle != "" {
		return nil
	}
	kept := Kept{}
	for _, one := range w.claims {
		for _, o := range slices.Concat(one.requests...) {
			selected, _ := stock.selected(o.selection)
			for _, d := range selected {
				kept[d.id] = d.roams()
			}
		}
	}
	return kept
}

// Allows reports whether grants that were just tried take none of the devices. To join a held one takes nothing.
func (k Kept) Allows(grants []*Grant) bool {
	takesKept := func(g *Grant) bool {
		return g.holders == 0 && slices.ContainsFunc(g.uses, func(u use) bool { return k[u.id] })
	}
	return !slices.ContainsFunc(grants, takesKept)
}
