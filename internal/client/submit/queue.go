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
	"muster.dev/muster/internal/schedule/queues"
)

// NeedCRDs reports whether any of the items is of one of Muster's custom resources, or is queued.
func NeedCRDs(items []Item) bool {
	groups := sets.New[string]()
	for _, resource := range kinds.All.Custom() {
		groups.Insert(resource.Group)
	}
	return slices.ContainsFunc(items, func(item Item) bool {
		namesQueue := jobs.QueueOf(item.Object) != "" || jobs.DefaultQueueOf(item.Object) != ""
		return namesQueue || groups.Has(item.Object.GroupVersionKind().Group)
	})
}

// ensureQueues makes the queues that a job and the namespaces name. It waits for a job, because by then the
// input's own queues have been created.
func (s *Submission) ensureQueues(ctx context.Context, item Item) error {
	if queue := jobs.DefaultQueueOf(item.Object); queue != "" {
		s.labelled = append(s.labelled, queue)
	}
	if item.Kind == nil {
		return nil
	}
	names := s.labelled
	s.labelled = nil
	for _, job := range WithSteps(item) {
		if queue := jobs.QueueOf(job.Object); queue != "" {
			names = append(names, queue)
		}
	}
	for _, name := range names {
		if err := s.ensureQueue(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// ensureQueue makes a queue that is missing. If the name is invalid, the job's status will say so.
func (s *Submission) ensureQueue(ctx context.Context, name string) error {
	queue := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{}}}
	queue.SetGroupVersionKind(plan.Queues.GroupVersionKind)
	queue.SetName(name)
	resource := s.Client.Dynamic.Resource(scheduling.SchemeGroupVersion.WithResource(plan.Queues.Plural))
	_, err := resource.Create(ctx, queue, metav1.CreateOptions{})
	if err == nil && name != scheduling.DefaultQueue && name != queues.Root {
		s.Notice("Made the queue %s, which was missing", name)
	}
	if apierrors.IsAlreadyExists(err) || apierrors.IsInvalid(err) {
		return nil
	}
	return err
}
