package forecast

import (
	"slices"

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

// noteDevices tells the jobs that hold devices from those that only share their nodes.
func (t *traffic) noteDevices() {
	t.withDevices = map[int]bool{}
	t.besideOthers = fit.New(t.Catalog, t.Nodes)
	for _, pod := range t.Foreign {
		if !pod.Leaving {
			t.besideOthers.Add(pod.Shape, pod.Node)
		}
	}
	usesDevices := func(tenure virtual.Tenure) bool { return hasDevices(tenure.Shape.Needs) }
	for job, fate := range t.Fates {
		var tenures []virtual.Tenure
		for _, stint := range fate.Stints {
			tenures = append(tenures, stint.Tenures...)
		}
		if hasDevices(t.Jobs[job].Sums) || slices.ContainsFunc(tenures, usesDevices) {
			t.withDevices[job] = true
			continue
		}
		for _, tenure := range tenures {
			if tenure.To.IsZero() {
				t.besideOthers.Add(tenure.Shape, tenure.Node)
			}
		}
	}
}

// lacksOnlyDevices reports whether jobs with devices are in the way of another, and it would fit if those ended.
func (t *traffic) lacksOnlyDevices(waiting *virtual.Job) bool {
	demands := waiting.Required.Demands
	rivals := func(s stayer) bool { return t.withDevices[s.job] && t.hasRoomOf(s, waiting) }
	if !hasDevices(fit.Total(demands)) || !slices.ContainsFunc(t.staying, rivals) {
		return false
	}
	defer t.besideOthers.Rollback(t.besideOthers.Checkpoint())
	_, fits := t.besideOthers.Place(demands, fit.Limits{})
	return fits
}
