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

// Validate returns the first fault that the API server does not find, or nil.
func Validate(test *grpcv1.LoadTest, components []*Component) *Fault {
	if len(components) > maxComponents {
		return &Fault{
			Reason:  grpcv1.ConfigurationError,
			Field:   "spec",
			Problem: fmt.Sprintf("has %d components, and the limit is %d", len(components), maxComponents),
		}
	}
	named := map[string]*Component{}
	for _, c := range components {
		if first := named[c.podName()]; first != nil {
			return &Fault{
				Reason:  grpcv1.ConfigurationError,
				Field:   c.Field + ".name",
				Problem: fmt.Sprintf("%q is a duplicate of the name of %s", *c.Name, first.Field),
			}
		}
		if fault := c.validate(); fault != nil {
			return fault
		}
		named[c.podName()] = c
	}
	if _, err := scenarios(test); err != nil {
		return &Fault{Reason: grpcv1.ConfigurationError, Field: "spec.scenariosJSON", Problem: err.Error()}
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
		return &Fault{
			Reason: grpcv1.ConfigurationError,
			Field:  c.Field + ".name",
			Problem: fmt.Sprintf(
				"%q cannot be part of a pod's name; use lower-case letters, digits and dashes",
				*c.Name,
			),
		}
	case c.Clone != nil && *c.Clone.Image == "":
		return noImage(".clone", "cloneImage")
	case c.Build != nil && *c.Build.Image == "":
		return noImage(".build", fmt.Sprintf("language %q", c.Language))
	case c.Run[0].Image == "" && c.Role == grpcv1.DriverRole:
		return noImage(".run[0]", "driverImage")
	case c.Run[0].Image == "":
		return noImage(".run[0]", fmt.Sprintf("language %q", c.Language))
	case c.containerIndex(xdsServer) >= 0 && c.defaults.ReadyImage == "":
		return &Fault{
			Reason:  grpcv1.ConfigurationError,
			Field:   c.Field + ".run",
			Problem: "has an xds-server, which needs a readyImage in the controller's defaults file",
		}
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
	var file, scenario, server map[string]json.RawMessage
	err := json.Unmarshal([]byte(text), &file)
	if syntax, is := errors.AsType[*json.SyntaxError](err); is {
		return "", fmt.Errorf("is not JSON: line %d: %w", 1+strings.Count(text[:max(0, syntax.Offset-1)], "\n"), err)
	}
	if err != nil || json.Unmarshal(file["scenarios"], &scenario) != nil || scenario == nil {
		return "", errors.New(`needs "scenarios" to be one object`)
	}
	if json.Unmarshal(scenario["server_config"], &server) != nil || server == nil {
		return "", errors.New(`needs "scenarios.server_config" to be an object`)
	}
	server["port"] = json.RawMessage(`"10010"`)
	scenario["server_config"] = toJSON(server)
	file["scenarios"] = toJSON(scenario)
	return string(toJSON(file)), nil
}

// toJSON is for plain data, which always has an encoding.
func toJSON(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}
