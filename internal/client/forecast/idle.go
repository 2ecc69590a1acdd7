package forecast

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/client/view"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/schedule/devices"
)

// ReadIdle returns the cluster as it would be with no pods but those of DaemonSets, and with no volumes. That tells
// which new jobs can never start. Unlike Read it needs no right to others' jobs, and costs no more if there are many.
func ReadIdle(ctx context.Context, api *restapi.API) (*Cluster, error) {
	c := Of(view.Objects{})
	c.ignoresVolumes = true
	for _, resource := range settings {
		if resource == plan.Claims.Resource || slices.Contains(devices.Resources, resource) {
			continue
		}
		list, err := api.List(ctx, resource, metav1.NamespaceAll, "")
		canDoWithout := apierrors.IsNotFound(err) ||
			(apierrors.IsForbidden(err) && !slices.Contains(essential, resource))
		if err != nil && !canDoWithout {
			return nil, fmt.Errorf("a forecast needs all %s: %w", resource.Plural, err)
		}
		c.objects[resource] = list
	}
	pods, err := api.List(ctx, plan.Pods.Resource, metav1.NamespaceAll, appsv1.ControllerRevisionHashLabelKey)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("list the pods of DaemonSets: %w", err)
	}
	c.objects[plan.Pods.Resource] = pods
	c.drop(plan.Pods.Resource, func(pod plan.Object) bool { return !isDaemon(pod.(*corev1.Pod)) })
	// Each pod of a job may have a ResourceClaim.
	isOfJobs := func(resource *plan.Resource) bool { return resource == plan.ResourceClaims.Resource }
	return c, c.readDevices(ctx, api, slices.DeleteFunc(slices.Clone(devices.Resources), isOfJobs))
}
