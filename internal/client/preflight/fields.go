package preflight

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"muster.dev/muster/internal/client/spelling"
	"muster.dev/muster/internal/kinds"
)

var musterScheme = sync.OnceValue(kinds.All.Scheme)

// level is an object within a manifest.
type level struct {
	// path ends in a dot, unless it is empty.
	path   string
	fields map[string]reflect.Type
}

// fieldRemedy says what an unknown field was probably meant to be: one of a like name, or one that is indented
// otherwise. It knows the built-in kinds and Muster's.
func fieldRemedy(gvk schema.GroupVersionKind, path string) string {
	const remedy = "Check its spelling and indentation, or remove it."
	levels, name := descend(typeOf(gvk), path)
	if len(levels) == 0 {
		return remedy
	}
	own := levels[len(levels)-1]
	if question := spelling.DidYouMean(name, slices.Sorted(maps.Keys(own.fields))); question != "" {
		return question + remedy
	}
	slices.Reverse(levels)
	for _, near := range slices.Concat(levels, own.below(3)) {
		if near.fields[name] != nil {
			return fmt.Sprintf("Did you mean %s%s? %s", near.path, name, remedy)
		}
	}
	return remedy
}

func typeOf(gvk schema.GroupVersionKind) reflect.Type {
	for _, known := range []*runtime.Scheme{scheme.Scheme, musterScheme()} {
		if obj, err := known.New(gvk); err == nil {
			return reflect.TypeOf(obj)
		}
	}
	return nil
}

// descend returns the objects that a path leads through, and the rest of the path, which the last does not have.
func descend(t reflect.Type, path string) (levels []level, rest string) {
	rest = path
	for t != nil {
		current := level{path: strings.TrimSuffix(path, rest), fields: fieldsOf(t)}
		levels = append(levels, current)
		step, after, _ := strings.Cut(rest, ".")
		name, _, _ := strings.Cut(step, "[")
		t = current.fields[name]
		if t != nil {
			rest = after
		}
	}
	return levels, rest
}

// below returns the objects within a level, down to a depth, with the nearest first. Users write no status.
func (l level) below(depth int) (found []level) {
	parents := []level{l}
	for range depth {
		var children []level
		for _, parent := range parents {
			for _, name := range slices.Sorted(maps.Keys(parent.fields)) {
				if t := parent.fields[name]; name != "status" {
					children = append(children, level{path: parent.path + stepInto(name, t), fields: fieldsOf(t)})
				}
			}
		}
		found = append(found, children...)
		parents = children
	}
	return found
}

func stepInto(name string, t reflect.Type) string {
	if t.Kind() == reflect.Slice {
		return name + "[]."
	}
	return name + "."
}

// fieldsOf returns the fields of an object, or of the objects in a list, by their names in JSON.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && field.Anonymous {
			maps.Copy(fields, fieldsOf(field.Type))
		} else if name != "" && name != "-" {
			fields[name] = field.Type
		}
	}
	return fields
}
