// Package command finds Volcano's Commands for the objects that they address.
package command

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"

	"muster.dev/muster/internal/core/plan"
)

// Inbox has the Commands for the objects of one resource.
type Inbox struct {
	target   *plan.Resource
	byTarget plan.TypedIndex[*bus.Command]
}

// For declares an inbox.
func For(target *plan.Resource) Inbox {
	inbox := Inbox{target: target}
	inbox.byTarget = plan.Commands.IndexBy(func(c *bus.Command) (values []string) {
		for _, key := range inbox.targets(nil, c) {
			values = append(values, key.String())
		}
		return values
	})
	return inbox
}

func (i Inbox) targets(_ plan.View, c *bus.Command) []plan.Key {
	switch {
	case !i.target.Owns(c.TargetObject) || c.DeletionTimestamp != nil:
		return nil
	case i.target.ClusterScoped:
		return []plan.Key{{Name: c.TargetObject.Name}}
	default:
		return []plan.Key{{Namespace: c.Namespace, Name: c.TargetObject.Name}}
	}
}

// Watch wakes the target of a Command.
func (i Inbox) Watch() plan.Watch { return plan.Commands.Watch(i.targets, i.byTarget) }

// Pending returns the Commands for a key, in the order in which they were made.
func (i Inbox) Pending(view plan.View, key plan.Key) []*bus.Command {
	return slices.SortedStableFunc(slices.Values(i.byTarget.Find(view, key.String())), func(a, b *bus.Command) int {
		order, _ := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)
		return order
	})
}

// Addresses reports whether a Command is for this object, and not for another of its name.
func Addresses(c *bus.Command, obj metav1.Object) bool {
	return c.TargetObject.UID == "" || c.TargetObject.UID == obj.GetUID()
}

// Discard deletes the Commands for a target that is beyond them, or nil. The view may lag, so it confirms the target
// first.
func (i Inbox) Discard(view plan.View, key plan.Key, target plan.Object) plan.Plan {
	var p plan.Plan
	var deletes []plan.Effect
	for _, c := range i.Pending(view, key) {
		deletes = append(deletes, plan.Commands.Delete(c))
	}
	switch {
	case len(deletes) == 0:
		return p
	case target == nil:
		p.Then(i.target.ConfirmAbsent(key))
	default:
		p.Then(i.target.Confirm(target))
	}
	p.Then(deletes...)
	return p
}
