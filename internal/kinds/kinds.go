// Package kinds lists what Muster runs, for the controller and the simulator alike.
package kinds

import (
	"muster.dev/muster/internal/kinds/batchjob"
	"muster.dev/muster/internal/plan"
	"muster.dev/muster/internal/tracking"
)

// All returns every kind.
func All() []plan.Kind {
	return []plan.Kind{
		batchjob.Kind{},
		batchjob.Leftovers,
		&tracking.Orphans{Jobs: []*plan.Resource{plan.Jobs.Resource}},
	}
}
