package restapi

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds"
)

// ManagedByLabel has the value "muster" on what Muster has installed.
const ManagedByLabel = "app.kubernetes.io/managed-by"

// Survey finds out which of the custom resources the cluster has, and whose they are.
func (a *API) Survey(ctx context.Context) (func(*plan.Resource) kinds.Presence, error) {
	found := map[*plan.Resource]kinds.Presence{}
	for _, resource := range plan.Custom {
		presence, err := a.presence(ctx, resource)
		if err != nil {
			return nil, fmt.Errorf("ask the cluster about %s: %w", resource.GroupResource(), err)
		}
		found[resource] = presence
	}
	return func(resource *plan.Resource) kinds.Presence {
		if presence, custom := found[resource]; custom {
			return presence
		}
		return kinds.Present
	}, nil
}

func (a *API) presence(ctx context.Context, resource *plan.Resource) (kinds.Presence, error) {
	if served, err := a.Serves(ctx, resource); !served {
		return kinds.Absent, err
	}
	var crd metav1.PartialObjectMetadata
	data, err := a.Client(resource).
		Get().
		AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", resource.GroupResource().String()).
		SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1").
		Timeout(requestTimeout).
		DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(data, &crd)
	}
	switch {
	case crd.Labels[ManagedByLabel] == "muster":
		return kinds.Present, nil
	case apierrors.IsForbidden(err):
		return kinds.Foreign, nil
	default:
		return kinds.Foreign, err
	}
}

// Serves reports whether the cluster has a resource.
func (a *API) Serves(ctx context.Context, resource *plan.Resource) (bool, error) {
	var list metav1.APIResourceList
	path := "/apis/" + resource.GroupVersion().String()
	if resource.Group == "" {
		path = "/api/" + resource.Version
	}
	err := a.Client(resource).Get().AbsPath(path).Timeout(requestTimeout).Do(ctx).Into(&list)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return slices.ContainsFunc(
		list.APIResources,
		func(r metav1.APIResource) bool { return r.Name == resource.Plural },
	), err
}
