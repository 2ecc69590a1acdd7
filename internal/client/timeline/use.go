package timeline

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/client/forecast"
	"muster.dev/muster/internal/terminal"
)

// resourceUse is how much of one resource each queue had over time.
type resourceUse struct {
	Name     string     `json:"name"`
	Capacity string     `json:"capacity"`
	Queues   []queueUse `json:"queues"`
}

type queueUse struct {
	Name string `json:"name"`
	// Steps has pairs of a time and the part of the capacity that is in use from then on.
	Steps [][2]float64 `json:"steps"`
}

// useOf has the resources that jobs asked for, the fullest first. Each has all queues, in the same order.
func (t *timeline) useOf(r *forecast.Replay) (use []resourceUse) {
	mean := map[corev1.ResourceName]float64{}
	for _, q := range r.Queues {
		for name, part := range q.Use {
			mean[name] += part
		}
	}
	fullestFirst := func(a, b corev1.ResourceName) int {
		return cmp.Or(cmp.Compare(mean[b], mean[a]), cmp.Compare(a, b))
	}
	for _, name := range slices.SortedFunc(maps.Keys(mean), fullestFirst) {
		changes := t.changesOf(r, name)
		resource := resourceUse{Name: terminal.Plain(string(name)), Capacity: r.Capacity.Text(name)}
		for _, q := range r.Queues {
			title := terminal.Plain(cmp.Or(q.Name, "(no queue)"))
			resource.Queues = append(
				resource.Queues,
				queueUse{Name: title, Steps: steps(changes[q.Name], r.Capacity[name])},
			)
		}
		use = append(use, resource)
	}
	return use
}

// changesOf is by queue and time.
func (t *timeline) changesOf(r *forecast.Replay, name corev1.ResourceName) map[string]map[seconds]int64 {
	changes := map[string]map[seconds]int64{}
	for _, q := range r.Queues {
		changes[q.Name] = map[seconds]int64{}
	}
	for _, j := range r.Jobs {
		for _, stint := range j.Stints {
			for _, tenure := range stint.Tenures {
				changes[j.Queue][t.at(tenure.From)] += tenure.Shape.Needs[name]
				changes[j.Queue][t.at(cmp.Or(tenure.To, r.To))] -= tenure.Shape.Needs[name]
			}
		}
	}
	return changes
}

func steps(changes map[seconds]int64, capacity int64) [][2]float64 {
	all := [][2]float64{}
	var used int64
	for _, at := range slices.Sorted(maps.Keys(changes)) {
		if changes[at] != 0 {
			used += changes[at]
			all = append(all, [2]float64{float64(at), float64(used) / float64(capacity)})
		}
	}
	return all
}
