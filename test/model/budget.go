package model

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/core/plan"
)

// chargeBudget goes by a budget's status, as the Eviction API does. Only the budget's controller gives a disruption
// back.
func (s *Server) chargeBudget(pod *corev1.Pod) error {
	if pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil {
		return nil
	}
	for _, budget := range list(s, plan.Budgets, pod.Namespace) {
		status := budget.Status
		lenient := ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow ||
			(status.CurrentHealthy >= status.DesiredHealthy && status.DesiredHealthy > 0)
		selector, _ := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if !selector.Matches(labels.Set(pod.Labels)) || (lenient && !podutil.IsPodReady(pod)) {
			continue
		}
		if status.ObservedGeneration < budget.Generation || status.DisruptionsAllowed == 0 {
			return apierrors.NewTooManyRequests("the eviction would violate the pod's disruption budget", 0)
		}
		budget = clone(budget)
		budget.Status.DisruptionsAllowed--
		client{Server: s, manager: "kube-apiserver"}.store(plan.Budgets.Resource, budget)
	}
	return nil
}
