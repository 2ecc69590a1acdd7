package forecast

import (
	"slices"
	"sync"

	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/virtual"
)

func hasDevices(needs fit.Amounts) bool {
	for name := range needs {
		if fit.IsDevice(name) {
			return true
		}
	}
	return false
}

func tenuresOf(fate *virtual.Fate) (tenures []virtual.Tenure) {
	for _, stint := range fate.Stints {
		tenures = append(tenures, stint.Tenures...)
	}
	return tenures
}

// noteDevices tells the jobs that hold devices from those that only share their nodes.
func (t *traffic) noteDevices() {
	t.withDevices = map[int]bool{}
	usesDevices := func(tenure virtual.Tenure) bool { return hasDevices(tenure.Shape.Needs) }
	for job := range t.Fates {
		t.withDevices[job] = hasDevices(t.Jobs[job].Sums) || slices.ContainsFunc(tenuresOf(&t.Fates[job]), usesDevices)
	}
	t.withoutHolders = sync.OnceValue(t.clusterWithoutHolders)
}

func (t *traffic) clusterWithoutHolders() *fit.Cluster {
	cluster := fit.New(t.Catalog, t.Nodes)
	for _, pod := range t.Foreign {
		if !pod.Leaving {
			cluster.Add(pod.Shape, pod.Node)
		}
	}
	for job := range t.Fates {
		if t.withDevices[job] {
			continue
		}
		for _, tenure := range tenuresOf(&t.Fates[job]) {
			if tenure.To.IsZero() {
				cluster.Add(tenure.Shape, tenure.Node)
			}
		}
	}
	return cluster
}

// lacksOnlyDevices reports whether jobs with devices are in the way of another, and it would fit if those ended.
func (t *traffic) lacksOnlyDevices(waiting *virtual.Job) bool {
	demands := waiting.Required.Demands
	rivals := func(s stayer) bool { return t.withDevices[s.job] && t.hasRoomOf(s, waiting) }
	if !hasDevices(fit.Total(demands)) || !slices.ContainsFunc(t.staying, rivals) {
		return false
	}
	cluster := t.withoutHolders()
	defer cluster.Rollback(cluster.Checkpoint())
	_, fits := cluster.Place(demands, fit.Limits{})
	return fits
}
