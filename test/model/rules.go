package model

import (
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
)

// rules are what a resource does to an object on its way in. Both functions change obj, and never old.
type rules struct {
	create func(resource *plan.Resource, obj plan.Object) error
	update func(resource *plan.Resource, part engine.Subresource, obj, old plan.Object) error
	// custom is set for resources that a CRD defines.
	custom bool
}

func rulesOf(resource *plan.Resource) rules {
	if resource == plan.Jobs.Resource {
		return rules{create: createJob, update: updateJob}
	}
	return rules{create: createPlain, update: updatePlain, custom: isCustom(resource)}
}

func isCustom(resource *plan.Resource) bool {
	return strings.Contains(resource.Group, ".") && !strings.HasSuffix(resource.Group, ".k8s.io")
}

func invalid(resource *plan.Resource, obj plan.Object, errs field.ErrorList) error {
	if len(errs) == 0 {
		return nil
	}
	return apierrors.NewInvalid(resource.GroupKind(), obj.GetName(), errs)
}

var metadataPath = field.NewPath("metadata")

// createPlain validates only metadata. Validating pods in full would take most of a simulation's time.
func createPlain(resource *plan.Resource, obj plan.Object) error {
	keepsStatus := resource == plan.Nodes.Resource || !hasStatusSubresource(resource)
	if status := part(obj, "Status"); status.IsValid() && !keepsStatus {
		status.SetZero()
	}
	if pod, isPod := obj.(*corev1.Pod); isPod {
		pod.Generation = 1
		pod.Status.Phase = corev1.PodPending
		gateVolcanoPod(pod)
	} else if isCustom(resource) || resource == plan.Budgets.Resource {
		obj.SetGeneration(1)
	}
	if namespace, isNamespace := obj.(*corev1.Namespace); isNamespace {
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, corev1.LabelMetadataName, namespace.Name)
	}
	namespaced := obj.GetNamespace() != ""
	errs := validation.ValidateObjectMetaAccessor(obj, namespaced, validation.NameIsDNSSubdomain, metadataPath)
	return invalid(resource, obj, errs)
}

// specChanged tries the plain comparison first, which is several times quicker.
func specChanged(obj, old plan.Object) bool {
	if !part(obj, "Spec").IsValid() {
		return false
	}
	after := part(obj, "Spec").Addr().Interface()
	before := part(old, "Spec").Addr().Interface()
	return !reflect.DeepEqual(after, before) && !equality.Semantic.DeepEqual(after, before)
}

func updatePlain(resource *plan.Resource, subresource engine.Subresource, obj, old plan.Object) error {
	old = clone(old)
	keep := func(name string) {
		if kept := part(old, name); kept.IsValid() {
			part(obj, name).Set(kept)
		}
	}
	if obj.GetUID() == "" {
		obj.SetUID(old.GetUID())
	}
	obj.SetGeneration(old.GetGeneration())
	obj.SetCreationTimestamp(old.GetCreationTimestamp())
	if old.GetDeletionTimestamp() != nil {
		obj.SetDeletionTimestamp(old.GetDeletionTimestamp())
		obj.SetDeletionGracePeriodSeconds(old.GetDeletionGracePeriodSeconds())
	}
	switch {
	case !hasStatusSubresource(resource):
		if subresource != engine.Whole {
			return notFound(resource.Ref(obj))
		}
		if specChanged(obj, old) ||
			!reflect.DeepEqual(part(obj, "Status").Interface(), part(old, "Status").Interface()) {
			obj.SetGeneration(old.GetGeneration() + 1)
		}
	case subresource == engine.Whole:
		keep("Status")
		if old.GetGeneration() > 0 && specChanged(obj, old) {
			obj.SetGeneration(old.GetGeneration() + 1)
		}
	case isCustom(resource):
		keep("Spec")
		keep("ObjectMeta")
	default:
		keep("Spec")
		obj.SetOwnerReferences(old.GetOwnerReferences())
	}
	return invalid(resource, obj, append(validation.ValidateObjectMetaAccessorUpdate(obj, old, metadataPath),
		validation.ValidateOwnerReferences(obj.GetOwnerReferences(), metadataPath.Child("ownerReferences"))...))
}
