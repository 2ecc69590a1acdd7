package admission

import (
	"maps"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/queues"
)

// Figures are what the commands and the metrics show of a queue, with the queues below it.
type Figures struct {
	Used, Waiting, Borrowed fit.Amounts
	// Entitlement lacks the resources that do not count for the queue's work.
	Entitlement fit.Amounts
	// Limit lacks the resources that only the cluster's size bounds.
	Limit fit.Amounts
}

// FiguresOf returns those of a queue of the tree.
func FiguresOf(s Sharing, q *queues.Queue) Figures {
	share := s.Shares[q]
	f := Figures{
		Used:        share.Used,
		Waiting:     share.Waiting,
		Borrowed:    share.Borrowed(),
		Entitlement: maps.Clone(share.Entitlement),
		Limit:       fit.Amounts{},
	}
	work := share.Used
	if len(work) == 0 {
		work = share.Waiting
	}
	maps.DeleteFunc(f.Entitlement, func(name corev1.ResourceName, _ int64) bool { return !share.Counts(name, work) })
	for name, ceiling := range share.Ceiling {
		if ceiling < s.Total[name] {
			f.Limit[name] = ceiling
		}
	}
	for above := q; above != nil; above = above.Parent {
		for name, capability := range above.Capability {
			if limit, listed := f.Limit[name]; !listed || capability < limit {
				f.Limit[name] = capability
			}
		}
	}
	return f
}
