package submit

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/core/plan"
)

// NeedCRDs reports whether any of the items is of one of Muster's custom resources, or is queued.
func NeedCRDs(items []Item) bool {
	return slices.ContainsFunc(items, func(item Item) bool {
		group := item.Object.GroupVersionKind().Group
		return strings.HasSuffix(group, "volcano.sh") || group == plan.Gangs.Group ||
			jobs.QueueOf(item.Object) != ""
	})
}

// ensureQueue leaves a name that is no valid one for the job to report.
func (s *Submission) ensureQueue(ctx context.Context, name string) error {
	queue := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{}}}
	queue.SetGroupVersionKind(plan.Queues.GroupVersionKind)
	queue.SetName(name)
	_, err := s.Client.Dynamic.Resource(scheduling.SchemeGroupVersion.WithResource(plan.Queues.Plural)).
		Create(ctx, queue, metav1.CreateOptions{})
	if err == nil && name != scheduling.DefaultQueue {
		s.Notice("Made the queue %s, which was missing", name)
	}
	if apierrors.IsAlreadyExists(err) || apierrors.IsInvalid(err) {
		return nil
	}
	return err
}
