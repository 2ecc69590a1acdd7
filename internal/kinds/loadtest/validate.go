package loadtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
)

// Fault is what keeps a test from ever running.
type Fault struct{ Reason, Field, Problem string }

func misconfigured(field, format string, args ...any) *Fault {
	return &Fault{Reason: grpcv1.ConfigurationError, Field: field, Problem: fmt.Sprintf(format, args...)}
}

// Validate returns the first fault that the API server does not find, or nil.
func Validate(test *grpcv1.LoadTest, components []*Component) *Fault {
	if len(components) > maxComponents {
		return misconfigured("spec", "has %d components, and the limit is %d", len(components), maxComponents)
	}
	named := map[string]*Component{}
	for _, c := range components {
		if first := named[c.podName()]; first != nil {
			return misconfigured(c.Field+".name", "%q is a duplicate of the name of %s", *c.Name, first.Field)
		}
		if fault := c.validate(); fault != nil {
			return fault
		}
		named[c.podName()] = c
	}
	if _, err := scenarios(test); err != nil {
		return misconfigured("spec.scenariosJSON", "%s", err)
	}
	return nil
}

func (c *Component) validate() *Fault {
	noImage := func(field, key string) *Fault {
		return &Fault{
			Reason:  grpcv1.FailedSettingDefaults,
			Field:   c.Field + field,
			Problem: "names no image, and the controller's defaults file has no " + key,
		}
	}
	switch {
	case !c.validName():
		const problem = "%q cannot be part of a pod's name; use lower-case letters, digits and dashes"
		return misconfigured(c.Field+".name", problem, *c.Name)
	case c.Clone != nil && *c.Clone.Image == "":
		return noImage(".clone", "cloneImage")
	case c.Build != nil && *c.Build.Image == "":
		return noImage(".build", fmt.Sprintf("language %q", c.Language))
	case c.Run[0].Image == "" && c.Role == grpcv1.DriverRole:
		return noImage(".run[0]", "driverImage")
	case c.Run[0].Image == "":
		return noImage(".run[0]", fmt.Sprintf("language %q", c.Language))
	case c.containerIndex(xdsServer) >= 0 && c.defaults.ReadyImage == "":
		const problem = "has an xds-server, which needs a readyImage in the controller's defaults file"
		return misconfigured(c.Field+".run", problem)
	default:
		return nil
	}
}

// scenarios returns the content of scenarios.json, in which the servers' port is fixed.
func scenarios(test *grpcv1.LoadTest) (string, error) {
	text := test.Spec.ScenariosJSON
	if strings.TrimSpace(text) == "" {
		return "", errors.New("is missing")
	}
	// Raw messages keep numbers as they were written.
	var file map[string]json.RawMessage
	err := json.Unmarshal([]byte(text), &file)
	if syntax, is := errors.AsType[*json.SyntaxError](err); is {
		line := 1 + strings.Count(text[:max(0, syntax.Offset-1)], "\n")
		return "", fmt.Errorf("is not JSON: line %d: %w", line, err)
	}
	scenario := objectIn(file["scenarios"])
	if scenario == nil {
		return "", errors.New(`needs "scenarios" to be one object`)
	}
	server := objectIn(scenario["server_config"])
	if server == nil {
		return "", errors.New(`needs "scenarios.server_config" to be an object`)
	}
	server["port"] = json.RawMessage(`"10010"`)
	scenario["server_config"] = toJSON(server)
	file["scenarios"] = toJSON(scenario)
	return string(toJSON(file)), nil
}

// objectIn returns the fields of a JSON object, or nil for any other value.
func objectIn(data json.RawMessage) (fields map[string]json.RawMessage) {
	if err := json.Unmarshal(data, &fields); err != nil {
		return nil
	}
	return fields
}

// toJSON is for plain data, which always has an encoding.
func toJSON(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}
