// Package kinds lists what Muster runs, for the controller and the simulator alike.
package kinds

import (
	"muster.dev/muster/internal/admission"
	"muster.dev/muster/internal/kinds/batchjob"
	"muster.dev/muster/internal/kinds/podguard"
	"muster.dev/muster/internal/kinds/volcanojob"
	"muster.dev/muster/internal/plan"
	"muster.dev/muster/internal/tracking"
)

// Available returns the kinds that a cluster with these resources can run, and names those that it cannot.
func Available(served func(*plan.Resource) bool) (kinds []plan.Kind, skipped []string) {
	gangs := served(plan.Gangs.Resource) && served(plan.Queues.Resource) && served(plan.Commands.Resource)
	orphans := &tracking.Orphans{Jobs: []*plan.Resource{plan.Jobs.Resource}}
	kinds = []plan.Kind{batchjob.Kind{Gangs: gangs}, batchjob.Leftovers, orphans}
	if served(plan.PodGuards.Resource) {
		kinds = append(kinds, podguard.Kind{})
	} else {
		skipped = append(skipped, "PodGuards")
	}
	if !gangs {
		return kinds, append(skipped, "gangs", "Volcano Jobs")
	}
	kinds = append(kinds, admission.Admission{}, admission.Keeper{}, admission.Queues{})
	if !served(plan.VolcanoJobs.Resource) {
		return kinds, append(skipped, "Volcano Jobs")
	}
	orphans.Jobs = append(orphans.Jobs, plan.VolcanoJobs.Resource)
	return append(kinds, volcanojob.Kind{}, volcanojob.Leftovers), skipped
}
