package preflight

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/local/profile"
)

// excuseReplicas turns the obstacles from an index on into warnings, if the item is a Deployment or its like.
// The jobs may not need its pods.
func (c *check) excuseReplicas(item submit.Item, first int) {
	if jobs.IsReplicated(item.Object) {
		c.Warnings = append(c.Warnings, c.Obstacles[first:]...)
		c.Obstacles = c.Obstacles[:first]
	}
}

// checkService warns of a Service that local pods cannot use.
func (c *check) checkService(item submit.Item) {
	isService := item.Object.GroupVersionKind() == corev1.SchemeGroupVersion.WithKind("Service")
	if !isService || !c.Local || c.Simulation != nil {
		return
	}
	var service corev1.Service
	// The dry run reports a malformed one.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object.Object, &service)
	alias := service.Spec.Type == corev1.ServiceTypeExternalName
	staysInside := strings.HasSuffix(strings.TrimSuffix(service.Spec.ExternalName, "."), "."+profile.ClusterDomain)
	switch {
	case c.SharesNetwork():
		const problem = "pods share this machine's network, where a Service has no name, address or variables"
		c.warn(item.Obstacle("", problem, "Use --network=outbound in place of --network=host or --trust."))
	case alias && !staysInside && !c.Outbound:
		c.warn(item.Obstacle("spec.externalName", "pods have no way out of the cluster", "Pass --network=outbound."))
	case !alias && len(service.Spec.Selector) == 0 && service.Spec.ClusterIP != corev1.ClusterIPNone:
		const problem = "a local Service leads only to the pods that it selects"
		c.warn(item.Obstacle("spec.selector", problem, "For a host outside, use the type ExternalName."))
	}
}

// warnOfNoToken is for a trusted pod that seems to want the API server.
func (c *check) warnOfNoToken(item submit.Item, set workload.PodSet) {
	if account := set.Template.Spec.ServiceAccountName; c.Trusted && account != "" && account != "default" {
		const problem = "with --trust, pods get no token"
		c.warn(item.Obstacle(set.Field+"spec.serviceAccountName", problem, "They cannot call the API server."))
	}
}
