// Package kinds lists what Muster runs, for the controller and the simulator alike.
package kinds

import (
	"slices"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/batchjob"
	"muster.dev/muster/internal/kinds/loadtest"
	"muster.dev/muster/internal/kinds/podguard"
	"muster.dev/muster/internal/kinds/volcanojob"
	"muster.dev/muster/internal/schedule/admission"
)

// Name is a kind as users choose it.
type Name string

// The kinds to choose from.
const (
	Jobs        Name = "jobs"
	VolcanoJobs Name = "volcano-jobs"
	LoadTests   Name = "loadtests"
	PodGuards   Name = "podguards"
)

// Names lists them all.
var Names = []Name{Jobs, VolcanoJobs, LoadTests, PodGuards}

// Resource returns the objects that a kind runs.
func (n Name) Resource() *plan.Resource {
	return map[Name]*plan.Resource{Jobs: plan.Jobs.Resource, VolcanoJobs: plan.VolcanoJobs.Resource, LoadTests: plan.LoadTests.Resource, PodGuards: plan.PodGuards.Resource}[n]
}

// NameOf returns the kind that runs a resource.
func NameOf(resource *plan.Resource) Name {
	return Names[slices.IndexFunc(Names, func(n Name) bool { return n.Resource() == resource })]
}

// Presence is how a cluster has a resource.
type Presence int

// The presences of a resource.
const (
	Absent Presence = iota
	// Foreign means that another project has installed the CRD, and its controller may be running.
	Foreign
	Present
)

// Choice is which kinds to run.
type Choice struct {
	// Asked is empty for all kinds that no other controller may be running.
	Asked    []Name
	Presence func(*plan.Resource) Presence
}

func (c Choice) hasGangs() bool {
	return c.Presence(plan.Gangs.Resource) != Absent && c.Presence(plan.Queues.Resource) != Absent &&
		c.Presence(plan.Commands.Resource) != Absent
}

// WhyNot returns "" for a kind that runs.
func (c Choice) WhyNot(name Name) string {
	// These have no spec.managedBy by which two controllers could share them.
	shared := name == VolcanoJobs || name == LoadTests
	switch presence := c.Presence(name.Resource()); {
	case len(c.Asked) > 0 && !slices.Contains(c.Asked, name):
		return "it is not in --kinds"
	case presence == Absent:
		return "its CRD is absent"
	case shared && !c.hasGangs():
		return "the CRDs of gangs, queues or Commands are absent"
	case shared && presence == Foreign && len(c.Asked) == 0:
		return "its CRD is not Muster's, so another controller may be running it; stop that one and name the kind in --kinds"
	default:
		return ""
	}
}

// Kinds returns the chosen kinds, and those that they rely on.
func (c Choice) Kinds(defaults loadtest.Defaults) []plan.Reconciler {
	orphans := &tracking.Orphans{}
	kinds := []plan.Reconciler{orphans}
	implementations := map[Name][]plan.Reconciler{
		Jobs:        {batchjob.Kind{Gangs: c.hasGangs()}, batchjob.Leftovers},
		VolcanoJobs: {volcanojob.Kind{}, volcanojob.Leftovers},
		LoadTests:   {&loadtest.Kind{Defaults: defaults}, loadtest.Leftovers},
		PodGuards:   {podguard.Kind{}},
	}
	for _, name := range Names {
		if c.WhyNot(name) != "" {
			continue
		}
		kinds = append(kinds, implementations[name]...)
		if name != PodGuards {
			orphans.Jobs = append(orphans.Jobs, name.Resource())
		}
	}
	if !c.hasGangs() {
		return kinds
	}
	// Beside a running Volcano, its queues are only read.
	if c.Presence(plan.Queues.Resource) == Present || c.WhyNot(VolcanoJobs) == "" {
		kinds = append(kinds, admission.Queues{})
	}
	return append(kinds, admission.Admission{}, admission.GangController{})
}
