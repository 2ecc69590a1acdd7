package preflight

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"

	"muster.dev/muster/internal/client/manifest"
)

const quoteRemedy = "Put the value in quotes."

// undecodable finds the values that do not fit the Go type of a built-in kind. The API server stops at the first,
// and names neither its index nor, for a quantity, its field.
func undecodable(obj manifest.Object) []manifest.Obstacle {
	if !scheme.Scheme.Recognizes(obj.GroupVersionKind()) {
		return nil
	}
	decode := func(value any) error {
		typed, _ := scheme.Scheme.New(obj.GroupVersionKind())
		// The value has come from JSON.
		data, _ := json.Marshal(value)
		return utiljson.Unmarshal(data, typed)
	}
	return badValues(obj, "", obj.Object, decode)
}

// badValues narrows a failure down. decode tries an object that has nothing but the given value at this field.
func badValues(obj manifest.Object, field string, value any, decode func(any) error) (found []manifest.Obstacle) {
	err := decode(value)
	if err == nil {
		return nil
	}
	if fields, is := value.(map[string]any); is && decode(map[string]any{}) == nil {
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			within := func(child any) error { return decode(map[string]any{key: child}) }
			found = append(found, badValues(obj, field+"."+key, fields[key], within)...)
		}
		return found
	}
	if items, is := value.([]any); is && decode([]any{}) == nil {
		within := func(child any) error { return decode([]any{child}) }
		for i, item := range items {
			found = append(found, badValues(obj, fmt.Sprintf("%s[%d]", field, i), item, within)...)
		}
		return found
	}
	problem, remedy := explainValue(value, err)
	return []manifest.Obstacle{obj.Obstacle(strings.TrimPrefix(field, "."), problem, remedy)}
}

// explainValue repeats no value but a quantity, since another may be a password.
func explainValue(value any, err error) (problem, remedy string) {
	const correct = "Correct the value."
	if slices.Contains([]error{resource.ErrFormatWrong, resource.ErrNumeric, resource.ErrSuffix}, err) {
		problem = fmt.Sprintf("%.40q is not a quantity", fmt.Sprint(value))
		return problem, "Write a number with an optional suffix, such as 2, 500m, 1G or 1Gi."
	}
	mismatch, is := errors.AsType[*json.UnmarshalTypeError](err)
	if !is {
		return err.Error(), correct
	}
	problem = fmt.Sprintf("must be %s, and is %s", describeType(mismatch.Type), describeType(reflect.TypeOf(value)))
	switch {
	case describeType(mismatch.Type) == describeType(reflect.TypeOf(value)):
		return "is out of range", correct
	case mismatch.Type.Kind() == reflect.String:
		return problem, quoteRemedy
	default:
		return problem, correct
	}
}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "a boolean (true, false, yes, no, on or off)"
	case reflect.Int32, reflect.Int64:
		return "an integer"
	case reflect.Float64:
		return "a decimal number"
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return "a string in base64"
		}
		return "a list"
	default:
		return "a mapping"
	}
}
