package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// document is the text between two separators, with the number of its first line.
type document struct {
	text []byte
	line int
}

var separator = regexp.MustCompile(`(?m)^(?:%(?:YAML|TAG) .*\n)*---(?:[ \t\r\n]|$)`)

// split keeps documents apart, so that a mistake in one does not hide those in the others.
func split(text []byte) []document {
	var documents []document
	start := 0
	line := 1
	for _, match := range append(separator.FindAllIndex(text, -1), []int{len(text), len(text)}) {
		documents = append(documents, document{text: text[start:match[0]], line: line})
		line += bytes.Count(text[start:match[1]], []byte("\n"))
		start = match[1]
	}
	return documents
}

func (r *reader) parse(name string, text []byte) {
	place := Place{File: name}
	for _, doc := range split(text) {
		values, err := decode(doc.text)
		place.Line = doc.line
		if err != nil {
			place.Document++
			r.obstacles = append(r.obstacles, syntaxObstacle(place, doc, err))
		}
		for _, value := range values {
			place.Document++
			r.collect(place, value)
		}
	}
}

// decode returns nothing for a document that has only comments, and several values for a stream of JSON.
func decode(text []byte) ([]any, error) {
	encoded, isJSON := splitJSON(text)
	if !isJSON {
		// This parser finds repeated keys. The other has kubectl's reading of yes, no and 0644.
		if err := yamlv3.Unmarshal(text, new(any)); err != nil {
			return nil, err
		}
		converted, err := yaml.YAMLToJSON(text)
		if err != nil {
			return nil, err
		}
		encoded = []json.RawMessage{converted}
	}
	var values []any
	for _, data := range encoded {
		var value any
		if err := utiljson.Unmarshal(data, &value); err != nil {
			return nil, err
		}
		if value != nil {
			values = append(values, value)
		}
	}
	return values, nil
}

func splitJSON(text []byte) (values []json.RawMessage, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return values, errors.Is(err, io.EOF)
		}
		values = append(values, value)
	}
}

var lineNumber = regexp.MustCompile(`line (\d+)`)

func syntaxObstacle(place Place, doc document, err error) Obstacle {
	problem := strings.Join(
		strings.Fields(strings.TrimPrefix(strings.TrimPrefix(err.Error(), "yaml:"), " unmarshal errors:")),
		" ",
	)
	remedy := "Correct the YAML there."
	if match := lineNumber.FindStringSubmatch(problem); match != nil {
		within, _ := strconv.Atoi(match[1])
		if tabbed, found := tabIndented(doc.text, within); found {
			within = tabbed
			problem = "the line is indented with a tab"
			remedy = "Indent with spaces."
		}
		place.Line = doc.line + within - 1
	}
	problem = lineNumber.ReplaceAllStringFunc(
		strings.TrimPrefix(problem, fmt.Sprintf("line %d: ", place.Line-doc.line+1)),
		func(mention string) string {
			within, _ := strconv.Atoi(strings.TrimPrefix(mention, "line "))
			return fmt.Sprint("line ", doc.line+within-1)
		},
	)
	return Obstacle{Place: place, Problem: "invalid YAML: " + problem, Remedy: remedy}
}

// tabIndented looks for a tab at a reported line and the next: the parser blames the value before the tab.
func tabIndented(text []byte, reported int) (line int, found bool) {
	for content := range bytes.Lines(text) {
		line++
		if line >= reported && line <= reported+1 && bytes.HasPrefix(bytes.TrimLeft(content, " "), []byte("\t")) {
			return line, true
		}
	}
	return 0, false
}

// collect takes in an object, or the items of a List.
func (r *reader) collect(place Place, value any) {
	fields, _ := value.(map[string]any)
	obj := Object{Unstructured: &unstructured.Unstructured{Object: fields}, Place: place}
	switch {
	case fields == nil:
		r.obstacles = append(
			r.obstacles,
			Obstacle{
				Place:   place,
				Problem: "this is not a Kubernetes object",
				Remedy:  "Give an object with apiVersion, kind and metadata.",
			},
		)
	case obj.GetKind() == "":
		r.obstacles = append(r.obstacles, obj.Obstacle("kind", "is missing", "Add it, as in \"kind: Job\"."))
	case obj.GetAPIVersion() == "":
		r.obstacles = append(
			r.obstacles,
			obj.Obstacle("apiVersion", "is missing", "Add it, as in \"apiVersion: batch/v1\"."),
		)
	case strings.HasSuffix(obj.GetKind(), "List") && obj.IsList():
		r.collectItems(obj)
	case obj.GetName() == "" && obj.GetGenerateName() == "":
		r.obstacles = append(
			r.obstacles,
			obj.Obstacle(
				"metadata.name",
				"is missing, or is not text",
				"Give a name or a generateName, in quotes if it looks like a number.",
			),
		)
	default:
		r.objects = append(r.objects, obj)
	}
}

func (r *reader) collectItems(list Object) {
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
