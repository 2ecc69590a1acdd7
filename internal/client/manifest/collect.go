package manifest

import (
	"fmt"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Each item of a List carries its path and its type. These bounds keep that from multiplying the size of the input.
const (
	maxListDepth = 10
	// maxTypeLength is more than any API server allows for a kind and an apiVersion together.
	maxTypeLength = 400
)

// collect takes in an object, or the items of a List.
func (r *reader) collect(place Place, value any) {
	fields, _ := value.(map[string]any)
	obj := Object{Unstructured: &unstructured.Unstructured{Object: fields}, Place: place}
	switch {
	case fields == nil:
		const remedy = "Give an object with apiVersion, kind and metadata."
		r.refuse(Obstacle{Place: place, Problem: "this is not a Kubernetes object", Remedy: remedy})
	case IsKustomization(place.File) && obj.GetName() == "":
		remedy := "To build its folder, pass -k " + filepath.Dir(place.File) + "."
		r.refuse(Obstacle{Place: place, Problem: "this is a kustomization, and no Kubernetes object", Remedy: remedy})
	case len(obj.GetKind())+len(obj.GetAPIVersion()) > maxTypeLength:
		r.refuse(Obstacle{Place: place, Problem: "the kind or apiVersion is too long", Remedy: "Correct it."})
	case obj.GetKind() == "":
		r.refuse(obj.Obstacle("kind", "is missing", `Add it, as in "kind: Job".`))
	case obj.GetAPIVersion() == "":
		r.refuse(obj.Obstacle("apiVersion", "is missing", `Add it, as in "apiVersion: batch/v1".`))
	case strings.HasSuffix(obj.GetKind(), "List") && obj.IsList():
		r.collectItems(obj)
	case obj.GetName() == "" && obj.GetGenerateName() == "":
		const remedy = "Give a name or a generateName, in quotes if it looks like a number."
		r.refuse(obj.Obstacle("metadata.name", "is missing, or is not text", remedy))
	default:
		r.objects = append(r.objects, obj)
	}
}

func (r *reader) collectItems(list Object) {
	if strings.Count(list.Place.Item, "items") >= maxListDepth {
		r.refuse(list.Obstacle("", fmt.Sprintf("Lists are nested more than %d deep", maxListDepth), "Use one List."))
		return
	}
	for i, item := range list.Object["items"].([]any) {
		// The items of a typed list, such as a JobList, do not repeat their type.
		if fields, ok := item.(map[string]any); ok && fields["kind"] == nil && list.GetKind() != "List" {
			fields["kind"] = strings.TrimSuffix(list.GetKind(), "List")
			fields["apiVersion"] = list.GetAPIVersion()
		}
		place := list.Place
		place.Item = strings.TrimPrefix(fmt.Sprintf("%s.items[%d]", place.Item, i), ".")
		r.collect(place, item)
	}
}
