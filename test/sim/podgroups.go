package sim

import (
	"fmt"
	"maps"
	"slices"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/test/script"
)

var mannerNames = slices.Sorted(maps.Keys(manners))

// groupMoves are for the seeds in which operators make PodGroups.
var groupMoves = []move{
	{name: "resize a workload", weight: 6, line: onWorkload(func(e *explorer, name string) string {
		return fmt.Sprintf("edit Workload/%s {replicas: %d}", name, 1+e.IntN(5))
	})},
	{name: "change a workload's minimum", weight: 2, line: onWorkload(func(e *explorer, name string) string {
		return fmt.Sprintf("edit Workload/%s {minMember: %d}", name, e.IntN(4))
	})},
	{name: "move a workload to a queue", weight: 1, line: onWorkload(func(e *explorer, name string) string {
		return fmt.Sprintf("edit Workload/%s {queue: %s}", name, pick(e, "default", "q"))
	})},
	{name: "delete a workload", weight: 1, line: onWorkload(func(e *explorer, name string) string {
		return "delete Workload/" + name + pick(e, "", "", " foreground", " orphan")
	})},
	{name: "delete a PodGroup", weight: 1, line: func(e *explorer) string {
		groups := script.All(e.stage, plan.PodGroups)
		if len(groups) == 0 {
			return ""
		}
		return "delete PodGroup/" + pick(e, groups...).Name
	}},
}

func onWorkload(line func(e *explorer, name string) string) func(*explorer) string {
	return func(e *explorer) string {
		name := pick(e, e.jobs...)
		if e.stage.Get(script.Workloads.Resource, name) == nil {
			return ""
		}
		return line(e, name)
	}
}

func (e *explorer) workloadLine(name string) string {
	spec := &draft{explorer: e}
	manner := pick(e, mannerNames...)
	replicas := pick(e, 1, 2, 2, 3, 3, 4)
	switch {
	case e.filling:
		replicas = max(1, pick(e, e.idleCPUs()/2, e.idleCPUs(), e.idleCPUs()+1))
	case e.sharing:
		replicas = min(replicas, e.cpus)
	}
	spec.add("manner: %s, replicas: %d", manner, replicas)
	spec.maybe(0.4, "minMember: %d", 1+e.IntN(replicas))
	spec.maybe(0.2, "leaderCPU: 2")
	spec.maybe(0.2, "noSums: true")
	spec.maybe(0.15, "minWorkers: %d", 1+e.IntN(2))
	if replicas > 2 {
		spec.maybe(0.25, "subGroupSize: 2, minSubGroups: %d", e.IntN(2))
	}
	spec.maybeNetworkTopology(0.6)
	if template := e.deviceTemplate(); template != "" {
		spec.add("devices: %s", template)
	}
	if manner == "mpi" {
		spec.maybe(0.4, "launcher: true")
	}
	if e.sharing {
		spec.add("queue: %s, class: %q", e.queue(), e.class())
	} else {
		spec.maybe(0.4, "queue: q")
	}
	return "workload " + name + " " + spec.String()
}

// noteGroupsGang counts the states that the gangs of PodGroups reach.
func (w *World) noteGroupsGang(g *v1alpha1.Gang) {
	switch status := g.Status; {
	case gang.EvictedWhole(status):
		w.Reached["group evicted whole"]++
	case status.State == v1alpha1.GangTakenBack:
		w.Reached["group taken back"]++
	case len(status.Evictions) > 0:
		w.Reached["group evicted in part"]++
	case status.Claim != nil:
		w.Reached["group claims"]++
	case status.HoldsSums && len(g.Spec.PodSets) == 0:
		w.Reached["group holds sums without pods"]++
	}
}
