package policy

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	quotas "k8s.io/apiserver/pkg/quota/v1"

	"muster.dev/muster/internal/schedule/devices"
)

// ofClaims returns the part of what device claims use that the quota limits. One with a scope counts no claim.
func (q *quotaState) ofClaims(use corev1.ResourceList) corev1.ResourceList {
	if len(use) == 0 || len(q.Spec.Scopes) > 0 || q.Spec.ScopeSelector != nil {
		return nil
	}
	return quotas.Mask(use, quotas.ResourceNames(q.Status.Hard))
}

// promiseUnmadeClaims covers the time from the creation of a gang's pods to that of their claims.
func (d *decision) promiseUnmadeClaims(e *entry) {
	for _, q := range d.quotas[e.Key.Namespace] {
		if use := q.ofClaims(e.UnmadeClaims); len(use) > 0 {
			q.promised = quotas.Add(q.promised, use)
		}
	}
}

// foreignClaims returns what a quota has counted for claims, less those that the gangs' seats may have.
func (d *decision) foreignClaims(q *quotaState) corev1.ResourceList {
	use := maps.Clone(q.Status.Used)
	isOfPods := func(name corev1.ResourceName, _ resource.Quantity) bool { return !devices.OnlyOfClaims(name) }
	maps.DeleteFunc(use, isOfPods)
	names := quotas.ResourceNames(use)
	for _, e := range d.placed {
		if e.Key.Namespace != q.Namespace || len(e.ClaimUse) == 0 {
			continue
		}
		for _, pod := range e.Pods {
			use = quotas.SubtractWithNonNegativeResult(use, quotas.Mask(e.ClaimUse[pod.Set], names))
		}
	}
	return use
}
