package kinds

import (
	"slices"
	"time"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/kind"
	"muster.dev/muster/internal/kinds/podgroup"
	"muster.dev/muster/internal/schedule/admission"
	"muster.dev/muster/internal/schedule/placeholder"
)

// Choice decides which kinds run on a cluster.
type Choice struct {
	// Asked is the value of --kinds. If it is empty, every kind runs that no other controller may be running.
	Asked    Names
	Presence func(*plan.Resource) plan.Presence
	// MaxBackOff is the value of --max-backoff.
	MaxBackOff time.Duration
}

// Runs reports whether a kind runs.
func (c Choice) Runs(definition *kind.Definition) bool { return c.WhyNot(definition) == "" }

// WhyNot says why a kind does not run, or returns "" if it does.
func (c Choice) WhyNot(definition *kind.Definition) string {
	switch presence := c.Presence(definition.Resource); {
	case len(c.Asked) > 0 && !slices.Contains(c.Asked, definition.Name):
		return "it is not in --kinds"
	case presence == plan.Absent:
		return "its CRD is absent"
	case definition.NeedsGangs && !c.hasGangs():
		return "the CRDs of gangs, queues or Commands are absent"
	case definition.Exclusive && presence == plan.Foreign && len(c.Asked) == 0:
		return "its CRD is not Muster's, so another controller may be running it; " +
			"stop that one and name the kind in --kinds"
	default:
		return c.unmetNeed(definition)
	}
}

func (c Choice) unmetNeed(definition *kind.Definition) string {
	for _, resource := range definition.Needs {
		other := All.Of(resource.GroupVersionKind)
		if other != nil && !c.Runs(other) {
			return "it needs " + string(other.Name) + ", which are off"
		}
		if c.Presence(resource) == plan.Absent {
			return "the CRD of " + resource.Plural + " is absent"
		}
	}
	return ""
}

// RunsPodGroups reports whether the pods that ask for Volcano are Muster's to schedule.
func (c Choice) RunsPodGroups() bool { return c.Runs(podgroup.Definition) }

// BesideVolcano reports whether Volcano may be running: the CRD of queues is its own, and Muster has been given none
// of its kinds.
func (c Choice) BesideVolcano() bool {
	replaces := func(d *kind.Definition) bool { return d.ReplacesQueueController && c.Runs(d) }
	return c.Presence(plan.Queues.Resource) == plan.Foreign && !slices.ContainsFunc(All, replaces)
}

func (c Choice) hasGangs() bool {
	needed := []*plan.Resource{plan.Gangs.Resource, plan.Queues.Resource, plan.Commands.Resource}
	return !slices.ContainsFunc(needed, func(r *plan.Resource) bool { return c.Presence(r) == plan.Absent })
}

// Reconcilers returns those of the kinds that run, and those that the kinds rely on.
func (c Choice) Reconcilers(defaults Defaults) []plan.Reconciler { return c.reconcilers(All, defaults) }

func (c Choice) reconcilers(set Set, defaults Defaults) []plan.Reconciler {
	cluster := kind.Cluster{Gangs: c.hasGangs(), BesideVolcano: c.BesideVolcano(), MaxBackOff: c.MaxBackOff}
	for _, definition := range set {
		if definition.Host != nil && c.Runs(definition) {
			cluster.Host = definition.Host
		}
	}
	orphans := &tracking.Orphans{}
	reconcilers := []plan.Reconciler{orphans}
	// While another project's controller may be writing the status of queues, Muster only reads them.
	writesQueues := c.Presence(plan.Queues.Resource) == plan.Present
	for _, definition := range set {
		if !c.Runs(definition) {
			continue
		}
		reconcilers = append(reconcilers, defaults.reconcilersOf(definition)(cluster)...)
		if definition.Job != nil {
			orphans.Jobs = append(orphans.Jobs, definition.Resource)
		}
		if definition.ReplacesQueueController {
			writesQueues = true
		}
	}
	if !cluster.Gangs {
		return reconcilers
	}
	if writesQueues {
		reconcilers = append(reconcilers, admission.Queues{})
	}
	return append(reconcilers, admission.Admission{}, admission.GangController{}, placeholder.Reconciler{})
}
