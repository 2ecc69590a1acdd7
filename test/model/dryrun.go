package model

import (
	"context"

	"muster.dev/muster/internal/core/plan"
)

// DryRun meets the rules of a create, quota included, and changes nothing.
func (c client) DryRun(_ context.Context, ref plan.Ref, sent plan.Object) (plan.Object, error) {
	if err := c.admitToNamespace(ref); err != nil {
		return nil, err
	}
	obj := clone(sent)
	// The selector of a Job is made from its UID.
	obj.SetUID("dry-run")
	if err := rulesOf(ref.Resource).create(ref.Resource, obj); err != nil {
		return nil, err
	}
	if _, err := c.quotasAfter(obj); err != nil {
		return nil, err
	}
	return obj, nil
}
