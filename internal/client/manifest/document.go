package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"muster.dev/muster/internal/yamlfile"
)

// document is the text between two separators.
type document struct {
	text []byte
	// line is the number of the document's first line within its file.
	line int

	// check sets one of these if the document is a stream of JSON values, or is invalid.
	json []json.RawMessage
	err  error
}

var separator = regexp.MustCompile(`(?m)^(?:%(?:YAML|TAG) .*\n)*---(?:[ \t\r\n]|$)`)

// split keeps documents apart, so that a mistake in one does not hide those in the others.
func split(text []byte) (documents []document) {
	start := 0
	line := 1
	for _, match := range separator.FindAllIndex(text, -1) {
		documents = append(documents, document{text: text[start:match[0]], line: line})
		line += bytes.Count(text[start:match[1]], []byte("\n"))
		start = match[1]
	}
	return append(documents, document{text: text[start:], line: line})
}

// check must come before decode. It returns how many bytes the document's aliases add to it.
func (d *document) check() (growth int) {
	if values, isJSON := splitJSON(d.text); isJSON {
		d.json = values
		return 0
	}
	growth, d.err = yamlfile.Check(d.text)
	return growth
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

// decode returns nothing for a document that has only comments, and several values for a stream of JSON.
func (d *document) decode() (values []any, err error) {
	if d.err != nil {
		return nil, d.err
	}
	encoded := d.json
	if len(encoded) == 0 && len(bytes.TrimSpace(d.text)) > 0 {
		// This is kubectl's parser, so yes, no and 0644 mean what they mean there.
		converted, err := yaml.YAMLToJSON(d.text)
		if err != nil {
			return nil, err
		}
		encoded = []json.RawMessage{converted}
	}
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

// syntaxObstacle words an error of decode, with lines counted from the start of the file.
func (d *document) syntaxObstacle(place Place, err error) Obstacle {
	obstacle := func(line int, problem, remedy string) Obstacle {
		place.Line = d.lineInFile(line)
		return Obstacle{Place: place, Problem: "invalid YAML: " + problem, Remedy: remedy}
	}
	if repeated, is := errors.AsType[yamlfile.RepeatedKeyError](err); is {
		first := d.lineInFile(repeated.FirstLine)
		problem := fmt.Sprintf("mapping key %.40q already defined at line %d", repeated.Key, first)
		return obstacle(repeated.Line, problem, "If a new object starts there, put a line with --- before it.")
	}
	line, problem := yamlfile.SplitError(err)
	// A parser may quote a value of any length.
	problem = strings.Join(strings.Fields(fmt.Sprintf("%.200s", problem)), " ")
	if line == 0 {
		place.Line = 0
		return Obstacle{Place: place, Problem: "invalid YAML: " + problem, Remedy: "Correct the YAML of that document."}
	}
	if tabbed, found := d.tabIndented(line); found {
		return obstacle(tabbed, "the line is indented with a tab", "Indent with spaces.")
	}
	if strings.HasPrefix(problem, "did not find expected ','") {
		return obstacle(line, problem, "Correct the YAML there, or close a bracket that was opened before.")
	}
	return obstacle(line, problem, "Correct the YAML there.")
}

func (d *document) lineInFile(line int) int { return d.line + line - 1 }

// tabIndented looks for a tab at a reported line and the next, because the parser blames the value before the tab.
func (d *document) tabIndented(reported int) (line int, found bool) {
	for content := range bytes.Lines(d.text) {
		line++
		near := line == reported || line == reported+1
		if near && bytes.HasPrefix(bytes.TrimLeft(content, " "), []byte("\t")) {
			return line, true
		}
	}
	return 0, false
}
