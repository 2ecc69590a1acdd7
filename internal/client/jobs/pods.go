package jobs

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
)

// Owns reports whether a pod is the job's.
func (j Job) Owns(pod *corev1.Pod) bool { return j.Kind.Owns(j, pod) }

// Pods returns the job's pods, the oldest first.
func (j Job) Pods(ctx context.Context, api *restapi.API) ([]*corev1.Pod, error) {
	pods, err := restapi.List(ctx, api, plan.Pods, j.GetNamespace())
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !j.Owns(pod) })
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(len(a.Name), len(b.Name)))
	})
	return pods, err
}
