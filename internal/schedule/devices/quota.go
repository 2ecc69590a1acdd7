package devices

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
)

const claimCount = "count/resourceclaims." + resourceapi.GroupName

// OnlyOfClaims reports whether a ResourceQuota counts nothing but claims under a name.
func OnlyOfClaims(name corev1.ResourceName) bool {
	return name == claimCount || strings.HasSuffix(string(name), corev1.ResourceClaimsPerClass)
}

// QuotaUse returns what the claims that a pod is yet to get from templates will add to a ResourceQuota's use.
func (c *Catalog) QuotaUse(pod *corev1.Pod) Counts {
	use := Counts{}
	w := c.WantsOf(pod, nil)
	if w == nil {
		return use
	}
	for _, one := range w.claims {
		if one.stored != nil {
			continue
		}
		use[claimCount]++
		for _, r := range one.requests {
			for name, count := range quotaUseOf(r) {
				use[name] += count
			}
		}
	}
	return use
}

// quotaUseOf counts the largest alternative of each class, and all devices of a node as the most that a claim holds.
func quotaUseOf(r request) Counts {
	use := Counts{}
	for _, o := range r {
		names := []string{o.className + corev1.ResourceClaimsPerClass}
		if o.class != nil && o.class.Spec.ExtendedResourceName != nil {
			names = append(names, corev1.DefaultResourceRequestsPrefix+*o.class.Spec.ExtendedResourceName)
		}
		for _, name := range names {
			key := corev1.ResourceName(name)
			use[key] = max(use[key], cmp.Or(o.count, resourceapi.AllocationResultsMaxSize))
		}
	}
	return use
}
