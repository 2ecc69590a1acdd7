package install

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"muster.dev/muster/deploy"
)

// NoHandover is what a cluster without MutatingAdmissionPolicy lacks.
const NoHandover = "this cluster has no MutatingAdmissionPolicy, so the namespace label muster.dev/manage " +
	"has no effect; give each Job spec.managedBy instead"

// Handover returns deploy.Handover in the version that the cluster serves, or nothing.
func (c Cluster) Handover() []*unstructured.Unstructured { return c.asServed(deploy.Handover()) }

func (c Cluster) asServed(documents [][]byte) []*unstructured.Unstructured {
	objects := Parse(documents)
	for _, obj := range objects {
		mapping, err := c.Mapper.RESTMapping(obj.GroupVersionKind().GroupKind())
		if meta.IsNoMatchError(err) {
			return nil
		}
		if err == nil {
			obj.SetGroupVersionKind(mapping.GroupVersionKind)
		}
	}
	return objects
}

// stopGating removes the policy that gates the pods which ask for Volcano.
func (c Cluster) stopGating(ctx context.Context) error {
	for _, obj := range slices.Backward(c.asServed(deploy.PodGroups())) {
		if err := c.delete(ctx, obj); err != nil {
			return err
		}
	}
	return nil
}
