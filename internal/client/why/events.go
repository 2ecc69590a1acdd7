package why

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"

	"muster.dev/muster/internal/core/tracking"
)

// FailedWrite is a write for a job that the controller has reported in an event, because it kept failing.
// It may be the only trace of the cause, since the write that fails may be that of the job's status.
type FailedWrite struct {
	Message  string
	LastSeen time.Time
}

// FailedWrites returns those of a job, the latest first. The controller reports a write to a pod or a Gang on the
// job that owns it as well.
func FailedWrites(ctx context.Context, client kubernetes.Interface, job metav1.Object) ([]FailedWrite, error) {
	selector := fields.Set{
		"involvedObject.uid": string(job.GetUID()),
		"type":               corev1.EventTypeWarning,
		"reason":             string(tracking.FailedWrite),
	}
	options := metav1.ListOptions{FieldSelector: selector.String()}
	events, err := client.CoreV1().Events(job.GetNamespace()).List(ctx, options)
	if err != nil {
		return nil, err
	}
	var writes []FailedWrite
	for _, event := range events.Items {
		lastSeen := cmp.Or(event.LastTimestamp, event.CreationTimestamp)
		writes = append(writes, FailedWrite{Message: event.Message, LastSeen: lastSeen.Time})
	}
	slices.SortStableFunc(writes, func(a, b FailedWrite) int { return b.LastSeen.Compare(a.LastSeen) })
	return writes, nil
}
