package install

import (
	"context"
	"fmt"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"muster.dev/muster/deploy"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/local/profile"
)

// RunsOwnController reports whether this is a local cluster whose controller is part of the command that started it.
func (c Cluster) RunsOwnController(ctx context.Context) bool {
	bindings := c.Typed.AdmissionregistrationV1().MutatingAdmissionPolicyBindings()
	_, err := bindings.Get(ctx, profile.HandoverPolicy, metav1.GetOptions{})
	return err == nil
}

// Uninstall stops the controller, and then lets go of all that it held. It is safe to repeat.
// With purge, it also deletes Muster's own CRDs, with their objects, and its namespace.
func (c Cluster) Uninstall(ctx context.Context, purge bool) error {
	// With the policy gone first, no new pod is gated behind the clean-up.
	if err := c.stopGating(ctx); err != nil {
		return err
	}
	objects := slices.Concat(Controller(Settings{}), c.Handover(), c.asServed(deploy.ServiceMonitor()))
	namespace := objects[0]
	for _, obj := range slices.Backward(objects[1:]) {
		if err := c.delete(ctx, obj); err != nil {
			return err
		}
	}
	if err := await(ctx, "the controller to stop", c.stopped); err != nil {
		return err
	}
	if err := c.letGo(ctx); err != nil {
		return err
	}
	err := c.Typed.CoordinationV1().Leases(Namespace).Delete(ctx, Name, metav1.DeleteOptions{})
	if unlessNotFound(err) != nil {
		return err
	}
	if !purge {
		return nil
	}
	crds, err := c.ownCRDs(ctx)
	if err != nil {
		return err
	}
	for _, crd := range crds {
		if err := c.delete(ctx, crd); err != nil {
			return err
		}
	}
	return c.delete(ctx, namespace)
}

// ownCRDs are those on the cluster that Muster has installed.
func (c Cluster) ownCRDs(ctx context.Context) (own []*unstructured.Unstructured, err error) {
	for _, crd := range Parse(deploy.CRDs()) {
		existing, err := c.get(ctx, crd)
		if err != nil {
			return nil, err
		}
		if existing != nil && restapi.InstalledByMuster(existing) {
			own = append(own, crd)
		}
	}
	return own, nil
}

func (c Cluster) delete(ctx context.Context, obj *unstructured.Unstructured) error {
	resource, err := c.Resource(obj)
	if err == nil {
		err = resource.Delete(ctx, obj.GetName(), metav1.DeleteOptions{})
	}
	if err == nil {
		c.Say("%s deleted", title(obj))
	} else if unlessNotFound(err) != nil {
		return fmt.Errorf("delete %s: %w", title(obj), err)
	}
	return nil
}

// stopped goes by rights and not by pods, since a pod on a lost node may run on for a long time.
func (c Cluster) stopped(ctx context.Context) (bool, error) {
	allowed, err := c.ControllerMay(ctx, authorizationv1.ResourceAttributes{Verb: "create", Resource: "pods"})
	return !allowed, err
}

// ControllerMay reports whether the controller's account has a right.
func (c Cluster) ControllerMay(ctx context.Context, right authorizationv1.ResourceAttributes) (bool, error) {
	review, err := c.Typed.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: User, ResourceAttributes: &right},
	}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}
