package bell

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var groupVersion = schema.GroupVersion{Group: "example.com", Version: "v1"}

func addToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(groupVersion, &Bell{})
	scheme.AddKnownTypeWithName(groupVersion.WithKind("BellList"), &List{})
	metav1.AddToGroupVersion(scheme, groupVersion)
	return nil
}

// Bell is the API object. A real kind has its deep copies and its CRD generated.
type Bell struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Status Status `json:"status"`
}

// Status is what the controller writes.
type Status struct {
	Rung bool `json:"rung"`
}

// List is a list of Bells.
type List struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`

	Items []Bell `json:"items"`
}

// DeepCopyObject implements runtime.Object.
func (b *Bell) DeepCopyObject() runtime.Object {
	return &Bell{TypeMeta: b.TypeMeta, ObjectMeta: *b.DeepCopy(), Status: b.Status}
}

// DeepCopyObject implements runtime.Object.
func (l *List) DeepCopyObject() runtime.Object {
	copied := &List{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for _, item := range l.Items {
		copied.Items = append(copied.Items, *item.DeepCopyObject().(*Bell))
	}
	return copied
}
