// Package v1alpha1 has Muster's own kinds.
//
// +groupName=muster.dev
// +kubebuilder:object:generate=true
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

//go:generate go tool -modfile=../../tools/go.mod controller-gen object paths=.

// GroupVersion is the API group and version of these kinds.
var GroupVersion = schema.GroupVersion{Group: "muster.dev", Version: "v1alpha1"}

// AddToScheme registers these kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Gang{}, &GangList{}, &PodGuard{}, &PodGuardList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
