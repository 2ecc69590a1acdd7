package devices

import (
	"fmt"
	"slices"

	"muster.dev/muster/internal/core/plan"
)

// Requirement is devices that a node must have for a pod, whether or not they are free.
type Requirement struct{ request request }

// Requirements leaves out the claims that are allocated, and those for which a node may have a device plugin.
func (w *Wants) Requirements() (all []Requirement) {
	if w.Obstacle != "" {
		return nil
	}
	for _, one := range w.claims {
		if one.isAllocated() || one.resource != "" {
			continue
		}
		for _, r := range one.requests {
			all = append(all, Requirement{request: r})
		}
	}
	return all
}

// IsMetBy counts the devices that the selectors pass.
func (r Requirement) IsMetBy(stock *Stock) bool {
	return r.request.couldBeMetBy(stock, func(option, *device) bool { return true })
}

// String names the classes and selectors.
func (r Requirement) String() string { return r.request.describe("") }

// Key is equal for requirements that the same nodes meet.
func (r Requirement) Key() (key string) {
	for _, o := range r.request {
		key += fmt.Sprintf("|%d %s %q", o.count, o.className, o.selection.key)
	}
	return key + ";"
}

// PlainRequest is so many devices of a class, whichever they are.
type PlainRequest struct {
	Class string
	Count int64
	// Shared is the claim if the pod names it, and otherwise zero.
	Shared plan.Key
}

// PlainRequests returns those of a pod's claims, and those that its containers make by the name of a class.
func (w *Wants) PlainRequests() (all []PlainRequest) {
	for _, one := range w.claims {
		for i, r := range one.requests {
			if !one.isPlain(i) || (one.resource != "" && !IsImplicit(one.resource)) {
				continue
			}
			plain := PlainRequest{Class: r[0].className, Count: r[0].count}
			if one.shared {
				plain.Shared = one.key()
			}
			all = append(all, plain)
		}
	}
	return all
}

// isPlain reports whether any device of a class will do for one of the claim's requests.
func (w want) isPlain(i int) bool {
	exactly := w.spec.Devices.Requests[i].Exactly
	isBare := exactly != nil && exactly.Capacity == nil && len(exactly.Selectors) == 0
	return isBare && w.requests[i].isExact() && len(w.spec.Devices.Constraints) == 0
}

// onlyClass returns the class if a pod wants nothing but so many of its devices for itself, and otherwise "".
func (w *Wants) onlyClass() (className string) {
	for _, one := range w.claims {
		if one.shared || one.spec == nil {
			return ""
		}
		for i, r := range one.requests {
			if !one.isPlain(i) || (className != "" && className != r[0].className) {
				return ""
			}
			className = r[0].className
		}
	}
	return className
}

// CountsSuffice reports whether some pods fit on a node together as long as the number of their devices does. It takes
// what is counted as free there, which misses the devices of shared claims, alternatives and overlapping classes.
func (l *Ledger) CountsSuffice(stock *Stock, counted Counts, pods []*Wants) bool {
	className := pods[0].onlyClass()
	class := l.catalog.classes.named(className)
	differs := func(w *Wants) bool { return w.onlyClass() != className }
	if class == nil || slices.ContainsFunc(pods, differs) || !l.catalog.isUniform(stock) {
		return false
	}
	return counted[class.resource] <= option{selection: class.selection}.usableIn(stock, l.isFree)
}
