package gang

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
)

// DefaultQueueLabel is the label of a namespace that names the queue of the new jobs there that name none.
const DefaultQueueLabel = "muster.dev/default-queue"

// defaultQueueAnnotation repeats a ticket's default queue on its Gang, for a job that loses its ledger.
const defaultQueueAnnotation = DefaultQueueLabel

// DefaultQueueOf returns the default queue of a namespace, or "".
func DefaultQueueOf(namespace metav1.Object) string {
	if queue, labelled := namespace.GetLabels()[DefaultQueueLabel]; labelled {
		return cmp.Or(queue, scheduling.DefaultQueue)
	}
	return ""
}

// TakeDefaultQueue is for the first decision about a job that names no queue. It returns the reads that must
// succeed before anything is done.
func (m *Membership) TakeDefaultQueue() (prerequisites []plan.Effect) {
	if len(m.owned) > 0 {
		return nil
	}
	key := plan.Key{Name: m.job.GetNamespace()}
	namespace := plan.Namespaces.Get(m.snapshot.View, key)
	if namespace == nil {
		// The job has overtaken its namespace. This read fails, and brings the namespace into the view.
		return []plan.Effect{plan.Namespaces.ConfirmAbsent(key)}
	}
	m.ticket.DefaultQueue = DefaultQueueOf(namespace)
	return nil
}
