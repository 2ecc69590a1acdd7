package submit

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds"
)

// NeedCRDs reports whether any of the items is of one of Muster's custom resources, or is queued.
func NeedCRDs(items []Item) bool {
	groups := sets.New[string]()
	for _, resource := range kinds.All.Custom() {
		groups.Insert(resource.Group)
	}
	return slices.ContainsFunc(items, func(item Item) bool {
		return groups.Has(item.Object.GroupVersionKind().Group) || jobs.QueueOf(item.Object) != ""
	})
}

// ensureQueue makes a queue that is missing. If the name is invalid, the job's status will say so.
func (s *Submission) ensureQueue(ctx context.Context, name string) error {
	queue := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{}}}
	queue.SetGroupVersionKind(plan.Queues.GroupVersionKind)
	queue.SetName(name)
	queues := s.Client.Dynamic.Resource(scheduling.SchemeGroupVersion.WithResource(plan.Queues.Plural))
	_, err := queues.Create(ctx, queue, metav1.CreateOptions{})
	if err == nil && name != scheduling.DefaultQueue {
		s.Notice("Made the queue %s, which was missing", name)
	}
	if apierrors.IsAlreadyExists(err) || apierrors.IsInvalid(err) {
		return nil
	}
	return err
}
