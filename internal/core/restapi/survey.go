package restapi

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
)

// InstalledByMuster reports whether a CRD has the label that Muster puts on those which it installs. Helm overwrites
// that label, so a CRD of a release in Muster's namespace counts too. The chart's muster.ownsCRD has the same rule.
func InstalledByMuster(crd metav1.Object) bool {
	switch crd.GetLabels()["app.kubernetes.io/managed-by"] {
	case "muster":
		return true
	case "Helm":
		return crd.GetAnnotations()["meta.helm.sh/release-namespace"] == "muster-system"
	default:
		return false
	}
}

// Survey is how a cluster has each of some custom resources.
type Survey map[*plan.Resource]plan.Presence

// Presence counts a resource that was not surveyed as built in.
func (s Survey) Presence(resource *plan.Resource) plan.Presence {
	if presence, surveyed := s[resource]; surveyed {
		return presence
	}
	return plan.Present
}

// Survey finds out which of the custom resources the cluster has, and whose they are.
func (a *API) Survey(ctx context.Context, custom []*plan.Resource) (Survey, error) {
	survey := Survey{}
	for _, resource := range custom {
		presence, err := a.presence(ctx, resource)
		if err != nil {
			return nil, fmt.Errorf("ask the cluster about %s: %w", resource.GroupResource(), err)
		}
		survey[resource] = presence
	}
	return survey, nil
}

func (a *API) presence(ctx context.Context, resource *plan.Resource) (plan.Presence, error) {
	served, err := a.Serves(ctx, resource)
	if !served {
		return plan.Absent, err
	}
	data, err := a.Client(resource).Get().
		AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", resource.GroupResource().String()).
		SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1").
		Timeout(requestTimeout).
		DoRaw(ctx)
	if apierrors.IsForbidden(err) {
		// A CRD that cannot be read may be another project's, so it is safer to leave it alone.
		return plan.Foreign, nil
	}
	if err != nil {
		return plan.Foreign, err
	}
	var crd metav1.PartialObjectMetadata
	if err := json.Unmarshal(data, &crd); err != nil {
		return plan.Foreign, err
	}
	if InstalledByMuster(&crd) {
		return plan.Present, nil
	}
	return plan.Foreign, nil
}

// Serves reports whether the cluster has a resource.
func (a *API) Serves(ctx context.Context, resource *plan.Resource) (bool, error) {
	var list metav1.APIResourceList
	err := a.Client(resource).Get().
		AbsPath(apiPath(resource), resource.GroupVersion().String()).
		Timeout(requestTimeout).
		Do(ctx).
		Into(&list)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	isWanted := func(r metav1.APIResource) bool { return r.Name == resource.Plural }
	return slices.ContainsFunc(list.APIResources, isWanted), err
}
