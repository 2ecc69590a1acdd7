// Package manifest reads the files that kubectl takes, and remembers where each object came from.
package manifest

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Place is where in the input something stands.
type Place struct {
	File string
	// Document and Line count from 1, and are 0 for a whole file. Line is also 0 if it is not known.
	Document, Line int
	// Item is the path to an object within a List.
	Item string
}

func (p Place) String() string {
	if p.Document == 0 {
		return p.File
	}
	if p.Line == 0 {
		return fmt.Sprintf("%s, document %d", p.File, p.Document)
	}
	return strings.TrimSuffix(fmt.Sprintf("%s:%d, document %d, %s", p.File, p.Line, p.Document, p.Item), ", ")
}

// Object is an API object from the input.
type Object struct {
	*unstructured.Unstructured
	Place Place
}

// Title names the object for a person.
func (o Object) Title() string {
	if o.GetName() == "" && o.GetGenerateName() != "" {
		return o.GetKind() + " " + o.GetGenerateName() + "*"
	}
	return o.GetKind() + " " + o.GetName()
}

// Obstacle is a reason why the input cannot be run.
type Obstacle struct {
	Place Place
	// Subject and Field are empty if the obstacle is not within one object.
	Subject, Field  string
	Problem, Remedy string
}

// Obstacle returns an obstacle at a field of the object.
func (o Object) Obstacle(field, problem, remedy string) Obstacle {
	return Obstacle{Place: o.Place, Subject: o.Title(), Field: field, Problem: InWords(problem), Remedy: remedy}
}

func (o Obstacle) String() string {
	where := o.Place.String()
	if o.Subject != "" {
		where += " (" + strings.TrimSpace(o.Subject) + ")"
	}
	text := o.Problem
	for _, prefix := range []string{o.Field, where} {
		if prefix != "" {
			text = prefix + ": " + text
		}
	}
	return text + "\n    " + o.Remedy
}
