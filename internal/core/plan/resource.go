package plan

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Object is any API object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Key names an object within its resource.
type Key = types.NamespacedName

// KeyOf returns the key of an object.
func KeyOf(obj metav1.Object) Key {
	return Key{Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// Resource is one collection of the API. Each is declared once and compared by address.
type Resource struct {
	schema.GroupVersionKind
	Plural        string
	New           func() Object
	ClusterScoped bool
	// AddToScheme registers the types of a resource that a CRD defines. It is nil for a built-in resource.
	AddToScheme func(*runtime.Scheme) error
	// Optional is set for a built-in resource that some clusters do not serve. There it counts as empty.
	Optional bool
	// LabelSelector and FieldSelector limit what is watched.
	LabelSelector, FieldSelector string
	// Trim, if set, drops the fields that no kind reads, before an object goes into the view.
	Trim func(Object)
	// Dormant, if set, tells the objects that are seldom read again. The view may keep them as protobuf.
	Dormant func(Object) bool
	// Awaits, if set, puts off the watch until the resource is first needed. Readers must do without it until then.
	Awaits *Need
}

// Need arises with an object of some resource that passes a test.
type Need struct {
	Resource *Resource
	Test     func(Object) bool
}

// GroupResource returns the name by which API errors and RBAC know the resource.
func (r *Resource) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: r.Group, Resource: r.Plural}
}

// Ref names one object of any resource.
type Ref struct {
	Resource *Resource
	Key
}

func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Resource.Kind + " " + r.Name
	}
	return r.Resource.Kind + " " + r.Key.String()
}

// Typed is a Resource whose objects have the Go type T.
type Typed[T Object] struct{ *Resource }

// Declare describes a resource.
func Declare[S any, T interface {
	*S
	Object
}](gvk schema.GroupVersionKind, plural string) Typed[T] {
	return Typed[T]{Resource: &Resource{GroupVersionKind: gvk, Plural: plural, New: func() Object { return T(new(S)) }}}
}

// Get returns the object at key, or nil.
func (t Typed[T]) Get(view View, key Key) T {
	obj, _ := view.Get(Ref{Resource: t.Resource, Key: key}).(T)
	return obj
}

// All returns every object, ordered by key.
func (t Typed[T]) All(view View) []T { return typed[T](view.All(t.Resource)) }

func typed[T Object](found []Object) []T {
	objects := make([]T, len(found))
	for n, obj := range found {
		objects[n] = obj.(T)
	}
	return objects
}

// Ref names obj.
func (r *Resource) Ref(obj metav1.Object) Ref { return Ref{Resource: r, Key: KeyOf(obj)} }

// Owns reports whether owner points at an object of this resource.
func (r *Resource) Owns(owner *metav1.OwnerReference) bool {
	return owner != nil && owner.Kind == r.Kind && owner.APIVersion == r.GroupVersion().String()
}
