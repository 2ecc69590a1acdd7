package sim

import (
	"context"

	"muster.dev/muster/internal/core/plan"
)

func (c wire) DryRun(ctx context.Context, ref plan.Ref, obj plan.Object) (plan.Object, error) {
	return c.send(&request{verb: "dry-run", ref: ref}, func() (plan.Object, error) {
		return c.server.DryRun(ctx, ref, obj)
	})
}
