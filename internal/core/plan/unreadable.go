package plan

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// unreadableAnnotation exists only in memory.
const unreadableAnnotation = "muster.dev/unreadable"

// MarkUnreadable notes that an object has lost its spec, because that did not decode.
func MarkUnreadable(obj metav1.Object, cause error) {
	annotations := map[string]string{unreadableAnnotation: "its spec cannot be read: " + cause.Error()}
	maps.Copy(annotations, obj.GetAnnotations())
	obj.SetAnnotations(annotations)
}

// Unreadable returns "" unless an object has lost its spec. A kind may then only report that.
func Unreadable(obj metav1.Object) string { return obj.GetAnnotations()[unreadableAnnotation] }
