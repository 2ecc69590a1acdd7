package main

import (
	"math"
	"strings"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type schema = apiextensions.JSONSchemaProps

// at edits the schema at a path, in which "*" stands for the items of a list.
func at(s *schema, path string, edit func(*schema)) {
	switch name, rest, _ := strings.Cut(path, "."); name {
	case "":
		edit(s)
	case "*":
		at(s.Items.Schema, rest, edit)
	default:
		child := s.Properties[name]
		at(&child, rest, edit)
		s.Properties[name] = child
	}
}

func addRule(s *schema, expression, message string) {
	s.XValidations = append(s.XValidations, apiextensions.ValidationRule{Rule: expression, Message: message})
}

// duration admits only the durations that Go can decode.
func duration(s *schema) {
	s.MinLength = new(int64(1))
	s.Pattern = `^(0|(\d{1,5}(\.\d+)?h)?(\d{1,7}(\.\d+)?m)?(\d{1,9}(\.\d+)?s)?(\d{1,9}(\.\d+)?ms)?)$`
}

// quantity admits what a plain pod does: any number, such as 0.5, or a string such as 500m.
//
// A schema can have only one type, or else be "int or string". So this one has no type, and shuts out objects, lists
// and booleans by rules that none of them can meet. Each rule applies only to values of its own type.
func quantity(s *schema) {
	*s = schema{
		Description:            s.Description,
		Default:                s.Default,
		XPreserveUnknownFields: new(true),
		Pattern:                `^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$`,
		MinProperties:          new(int64(1)),
		MaxProperties:          new(int64(0)),
		MinItems:               new(int64(1)),
		MaxItems:               new(int64(0)),
		Not:                    &schema{Enum: []apiextensions.JSON{{Raw: []byte("true")}, {Raw: []byte("false")}}},
	}
}

// admitOnlyDecodable makes every quantity and port in a schema admit exactly what its Go type decodes.
func admitOnlyDecodable(s *schema) {
	if s.XIntOrString && s.Pattern != "" {
		quantity(s)
	} else if s.XIntOrString {
		s.Minimum = new(float64(math.MinInt32))
		s.Maximum = new(float64(math.MaxInt32))
	}
	for name := range s.Properties {
		at(s, name, admitOnlyDecodable)
	}
	if s.Items != nil {
		admitOnlyDecodable(s.Items.Schema)
	}
	if more := s.AdditionalProperties; more != nil && more.Schema != nil {
		admitOnlyDecodable(more.Schema)
	}
}
