package devices

import (
	"cmp"
	"slices"
)

// Choosiness is how particular a pod is about its devices. The zero Choosiness is that of a pod which takes any.
type Choosiness struct {
	// refused is the most devices that any of its requests turns down, and conditions counts its selectors and
	// constraints.
	refused, conditions int
}

// Compare is positive if c is the more particular.
func (c Choosiness) Compare(other Choosiness) int {
	return cmp.Or(cmp.Compare(c.refused, other.refused), cmp.Compare(c.conditions, other.conditions))
}

// ChoosinessOf goes by those claims of a pod that have no devices yet. It takes nil.
func (c *Catalog) ChoosinessOf(w *Wants) (choosiness Choosiness) {
	if w == nil {
		return choosiness
	}
	for _, one := range w.claims {
		if one.isAllocated() {
			continue
		}
		choosiness.conditions += len(one.spec.Devices.Constraints)
		for _, o := range slices.Concat(one.requests...) {
			choosiness.conditions += len(o.selectors)
			choosiness.refused = max(choosiness.refused, c.surveyOf(o.selection).refused)
		}
	}
	return choosiness
}
