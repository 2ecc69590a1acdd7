package view

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
)

// ListOptional adds the objects of some resources, of which the cluster may lack any. It returns those that the user
// may not list.
func (o Objects) ListOptional(
	ctx context.Context,
	api *restapi.API,
	resources ...*plan.Resource,
) (denied []*plan.Resource, err error) {
	for _, resource := range resources {
		o[resource], err = api.List(ctx, resource, metav1.NamespaceAll, "")
		if apierrors.IsForbidden(err) {
			denied = append(denied, resource)
		} else if err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("list %s: %w", resource.GroupResource(), err)
		}
	}
	return denied, nil
}
