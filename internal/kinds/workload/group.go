package workload

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The categories of a group that asks for no room.
const (
	// Idle means that it has too few pods, and has been waited for long enough.
	Idle Category = "Idle"
	// Ended means that all its pods have ended. Its owner may yet make more.
	Ended Category = "Ended"
)

// IsGroup reports whether objects of the kind only stand for the jobs of other controllers. Commands show such a
// group under its owner's name, and never change it.
func (k *Kind) IsGroup() bool { return k.Joins != nil }

// Owns reports whether a pod is one of a job's, or a member of a group.
func (k *Kind) Owns(job metav1.Object, pod *corev1.Pod) bool {
	if k.IsGroup() {
		return pod.Namespace == job.GetNamespace() && k.Joins(pod) == job.GetName()
	}
	if k.Parent != nil {
		return job.GetUID() != "" && k.Parent.Of(pod) == job.GetUID()
	}
	return metav1.IsControlledBy(pod, job)
}

// Owner is the object for which a group stands, such as a PyTorchJob.
type Owner metav1.OwnerReference

// OwnerOf prefers the controller, which not every maker of groups sets. It returns nil if there is no owner.
func OwnerOf(group metav1.Object) *Owner {
	owners := group.GetOwnerReferences()
	if len(owners) == 0 {
		return nil
	}
	return (*Owner)(cmp.Or(metav1.GetControllerOfNoCopy(group), &owners[0]))
}

// Title is TYPE/NAME, as kubectl takes it too.
func (o *Owner) Title() string { return strings.ToLower(o.Kind) + "/" + o.Name }

// GroupVersionKind is the owner's type.
func (o *Owner) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(o.APIVersion, o.Kind)
}

// IsCalled reports whether a word is the owner's kind, in the singular or plural and with or without its API group.
func (o *Owner) IsCalled(word string) bool {
	plural, singular := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	names := []string{
		singular.Resource,
		singular.GroupResource().String(),
		plural.Resource,
		plural.GroupResource().String(),
	}
	return slices.Contains(names, strings.ToLower(word))
}
