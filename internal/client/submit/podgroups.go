package submit

import (
	"slices"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
)

// NeedPodGroups reports whether any of the items is a PodGroup, or has pods that ask for Volcano and are in no gang of
// their own job.
func NeedPodGroups(items []Item) bool {
	asksForVolcano := func(set workload.PodSet) bool {
		spec := set.Template.Spec
		return spec.SchedulerName == tracking.VolcanoScheduler ||
			set.Template.Annotations[tracking.SchedulerAnnotation] == tracking.VolcanoScheduler
	}
	return slices.ContainsFunc(items, func(item Item) bool {
		if item.Object.GroupVersionKind() == plan.PodGroups.GroupVersionKind {
			return true
		}
		return slices.ContainsFunc(jobs.PodSetsOf(item.Object), asksForVolcano) && jobs.QueueOf(item.Object) == ""
	})
}
