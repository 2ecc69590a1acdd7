package doctor

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/pager"

	"muster.dev/muster/internal/core/plan"
)

func collectionOf(resource *plan.Resource) schema.GroupVersionResource {
	return resource.GroupVersion().WithResource(resource.Plural)
}

// each visits the objects of a resource, a page at a time. A user who may not list them in all namespaces gets those of
// their own, or none. That is no error, and is reported once the check has ended.
func (e *examination) each(
	ctx context.Context,
	resource schema.GroupVersionResource,
	options metav1.ListOptions,
	visit func(*unstructured.Unstructured),
) error {
	listIn := func(namespace string) error {
		list := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return e.Dynamic.Resource(resource).Namespace(namespace).List(ctx, options)
		}
		return pager.New(list).EachListItem(ctx, options, func(obj runtime.Object) error {
			visit(obj.(*unstructured.Unstructured))
			return nil
		})
	}
	if err := listIn(metav1.NamespaceAll); !apierrors.IsForbidden(err) {
		return err
	}
	name := resource.GroupResource().String()
	err := listIn(e.namespace)
	// A resource that has no namespaces is not found in one.
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		e.check.unlisted = append(e.check.unlisted, name)
		return nil
	}
	e.check.confined = append(e.check.confined, name)
	return err
}

func (e *examination) reportDenials(level Level) {
	if names := slices.Compact(e.check.confined); len(names) > 0 {
		const confined = "cannot check outside the namespace %s: you may not list %s in all namespaces"
		e.found(level, confined, e.namespace, strings.Join(names, ", "))
	}
	if names := slices.Compact(e.check.unlisted); len(names) > 0 {
		e.found(level, "cannot check: you may not list %s", strings.Join(names, ", "))
	}
}
