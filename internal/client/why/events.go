package why

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"muster.dev/muster/internal/core/tracking"
)

// Warning is an event of that type.
type Warning struct {
	Reason, Message string
	LastSeen        time.Time
	Count           int32
}

// Warnings are by the object that they are about, the latest first.
type Warnings map[types.UID][]Warning

// FailedWrites returns the writes for a job that the controller has reported because they kept failing, the latest
// first. They may be the only trace of the cause, since the write that fails may be that of the job's status.
// The controller reports a write to a pod or a Gang on the job that owns it as well.
func FailedWrites(ctx context.Context, client kubernetes.Interface, job metav1.Object) ([]Warning, error) {
	selector := fields.Set{"involvedObject.uid": string(job.GetUID()), "reason": string(tracking.FailedWrite)}
	warnings, err := readWarnings(ctx, client, job.GetNamespace(), selector)
	return warnings[job.GetUID()], err
}

// PodWarnings returns the warnings about the pods of a namespace.
func PodWarnings(ctx context.Context, client kubernetes.Interface, namespace string) (Warnings, error) {
	return readWarnings(ctx, client, namespace, fields.Set{"involvedObject.kind": "Pod"})
}

func readWarnings(
	ctx context.Context,
	client kubernetes.Interface,
	namespace string,
	only fields.Set,
) (Warnings, error) {
	selector := fields.AndSelectors(only.AsSelector(), fields.OneTermEqualSelector("type", corev1.EventTypeWarning))
	events, err := client.CoreV1().Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: selector.String()})
	if err != nil {
		return nil, err
	}
	warnings := Warnings{}
	for _, event := range events.Items {
		about := event.InvolvedObject.UID
		warnings[about] = append(warnings[about], warningOf(event))
	}
	for _, list := range warnings {
		slices.SortStableFunc(list, func(a, b Warning) int { return b.LastSeen.Compare(a.LastSeen) })
	}
	return warnings, nil
}

// warningOf reads the repeats of both APIs for events.
func warningOf(event corev1.Event) Warning {
	w := Warning{Reason: event.Reason, Message: event.Message, LastSeen: event.LastTimestamp.Time, Count: event.Count}
	if series := event.Series; series != nil {
		w.LastSeen = series.LastObservedTime.Time
		w.Count = series.Count
	}
	if w.LastSeen.IsZero() {
		w.LastSeen = event.CreationTimestamp.Time
	}
	return w
}

// warningsFor returns the job's warnings that have one of the reasons.
func (f *Facts) warningsFor(reasons ...tracking.Reason) []Warning {
	return slices.DeleteFunc(slices.Clone(f.Warnings[f.Job.GetUID()]), func(w Warning) bool {
		return !slices.Contains(reasons, tracking.Reason(w.Reason))
	})
}
