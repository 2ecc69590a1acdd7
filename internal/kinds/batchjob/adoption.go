package batchjob

import (
	"maps"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"muster.dev/muster/internal/core/plan"
)

// Both indexes file an object under a scope, which is a namespace or one label within it. A pod is then compared
// only with the Jobs that might select it.
var (
	runningJobs = plan.Jobs.IndexBy(func(job *batchv1.Job) []string {
		if !Managed(job) || finished(&job.Status) {
			return nil
		}
		return []string{selectorScope(job)}
	})
	ownerlessPods = plan.Pods.IndexBy(adoptionScopes)
)

// selectorScope is one of the adoptionScopes of every pod that the Job selects.
func selectorScope(job *batchv1.Job) string {
	if job.Spec.Selector == nil || len(job.Spec.Selector.MatchLabels) == 0 {
		return job.Namespace
	}
	required := job.Spec.Selector.MatchLabels
	key := slices.Min(slices.Collect(maps.Keys(required)))
	return labelScope(job.Namespace, key, required[key])
}

func adoptionScopes(pod *corev1.Pod) []string {
	if pod.DeletionTimestamp != nil || metav1.GetControllerOfNoCopy(pod) != nil {
		return nil
	}
	scopes := []string{pod.Namespace}
	for _, key := range slices.Sorted(maps.Keys(pod.Labels)) {
		scopes = append(scopes, labelScope(pod.Namespace, key, pod.Labels[key]))
	}
	return scopes
}

func labelScope(namespace, key, value string) string { return namespace + " " + key + "=" + value }

func selectorOf(job *batchv1.Job) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(job.Spec.Selector)
	if err != nil {
		// The API server validates selectors. One that this client cannot read must not make the Job disown its pods.
		return labels.SelectorFromValidatedSet(job.Spec.Template.Labels)
	}
	return selector
}

func possibleAdopters(view plan.View, pod *corev1.Pod) []plan.Key {
	var keys []plan.Key
	for _, scope := range adoptionScopes(pod) {
		keys = append(keys, runningJobs.Keys(view, scope)...)
	}
	return keys
}

func adoptable(view plan.View, job *batchv1.Job, selector labels.Selector) []*corev1.Pod {
	return slices.DeleteFunc(ownerlessPods.Find(view, selectorScope(job)), func(pod *corev1.Pod) bool {
		return !selector.Matches(labels.Set(pod.Labels))
	})
}
