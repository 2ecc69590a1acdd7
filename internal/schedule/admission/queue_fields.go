package admission

import (
	"strings"

	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
)

func requiresNodeGroups(q *scheduling.Queue) bool {
	if q.Spec.Affinity == nil {
		return false
	}
	with := q.Spec.Affinity.NodeGroupAffinity
	without := q.Spec.Affinity.NodeGroupAntiAffinity
	return (with != nil && len(with.RequiredDuringSchedulingIgnoredDuringExecution) > 0) ||
		(without != nil && len(without.RequiredDuringSchedulingIgnoredDuringExecution) > 0)
}

// IgnoredFields returns the fields that are set on a queue and that Muster does not honour.
func IgnoredFields(q *scheduling.Queue) (fields []string) {
	note := func(field string, isSet bool) {
		if isSet {
			fields = append(fields, field)
		}
	}
	spec := q.Spec
	note("spec.guarantee", len(spec.Guarantee.Resource) > 0)
	note("spec.deserved", len(spec.Deserved) > 0)
	note("spec.parent", spec.Parent != "" && spec.Parent != "root")
	note("spec.affinity", spec.Affinity != nil)
	note("spec.reclaimable", spec.Reclaimable != nil && *spec.Reclaimable)
	note("spec.type", spec.Type != "")
	note("spec.extendClusters", len(spec.ExtendClusters) > 0)
	note("spec.dequeueStrategy", spec.DequeueStrategy == scheduling.DequeueStrategyFIFO)
	return fields
}

// warnings go with every status write. The event recorder folds repeats, and nothing else knows when the spec has
// changed.
func warnings(q *scheduling.Queue) []plan.Event {
	if fields := IgnoredFields(q); len(fields) > 0 {
		return []plan.Event{plan.Warning(q, "NotHonoured", "Muster does not honour "+strings.Join(fields, ", "))}
	}
	return nil
}
