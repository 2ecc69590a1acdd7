package main

import (
	"fmt"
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

func rule(expression, message string) func(*schema) {
	return func(s *schema) {
		s.XValidations = append(s.XValidations, apiextensions.ValidationRule{Rule: expression, Message: message})
	}
}

// same avoids optional fields, whose cost the API server cannot bound.
func same(a, b, field string) string {
	return fmt.Sprintf(
		"has(%[1]s.%[3]s) == has(%[2]s.%[3]s) && (!has(%[1]s.%[3]s) || %[1]s.%[3]s == %[2]s.%[3]s)",
		a,
		b,
		field,
	)
}

// The API server takes a rule only if it can bound its cost.
func atMost(n int64) func(*schema) { return func(s *schema) { s.MaxItems = &n } }

// duration admits only what Go can decode. One object that cannot be would break the watch of all.
func duration(s *schema) {
	s.MinLength = new(int64(1))
	s.Pattern = `^(0|(\d{1,5}(\.\d+)?h)?(\d{1,7}(\.\d+)?m)?(\d{1,9}(\.\d+)?s)?(\d{1,9}(\.\d+)?ms)?)$`
}

// admitOnlyDecodable does the same for quantities and ports, whose generated schemas are wider than their Go types.
func admitOnlyDecodable(s *schema) {
	if s.XIntOrString && s.Pattern != "" {
		s.Pattern = `^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$`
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

func addJobRules(job *schema) {
	const replicas = "(has(t.replicas) ? t.replicas : 0)"
	job.Required = []string{"spec"}
	at(job, "", rule("size(self.metadata.name) <= 63", "the name may have at most 63 characters"))
	at(job, "spec", func(spec *schema) {
		spec.Required = []string{"tasks"}
		rule(
			"!has(self.minAvailable) || self.minAvailable <= self.tasks.map(t, "+replicas+").sum()",
			"minAvailable is above the sum of the tasks' replicas",
		)(
			spec,
		)
		// Not templates, policies or volumes: a Go client spells those differently when it writes them back.
		for _, name := range []string{"queue", "schedulerName", "minSuccess", "plugins", "ttlSecondsAfterFinished"} {
			rule(same("self", "oldSelf", name), name+" cannot be changed")(spec)
		}
		at(spec, "runningEstimate", duration)
		at(spec, "policies", addPolicyRules)
		at(spec, "volumes", atMost(64))
		at(
			spec,
			"volumes.*",
			rule("has(self.volumeClaimName) || has(self.volumeClaim)", "a volume needs volumeClaimName or volumeClaim"),
		)
		at(spec, "tasks", addTaskRules)
	})
}

func addTaskRules(tasks *schema) {
	atMost(128)(tasks)
	rule(
		"self.all(a, !has(a.name) || self.exists_one(b, has(b.name) && b.name == a.name))",
		"two tasks have the same name",
	)(
		tasks,
	)
	for _, name := range []string{"name", "maxRetry", "dependsOn", "partitionPolicy"} {
		rule(
			"size(self) == size(oldSelf) && self.all(i, t, "+same("t", "oldSelf[i]", name)+")",
			"tasks cannot be added or removed, and their "+name+" cannot be changed",
		)(
			tasks,
		)
	}
	at(tasks, "*", func(task *schema) {
		rule("self.?minAvailable.orValue(0) <= self.?replicas.orValue(0)", "minAvailable is above replicas")(task)
		rule(
			"!has(self.partitionPolicy) || self.?replicas.orValue(0) == self.partitionPolicy.totalPartitions * self.partitionPolicy.partitionSize",
			"replicas must be totalPartitions times partitionSize",
		)(
			task,
		)
		at(task, "policies", addPolicyRules)
	})
}

func addPolicyRules(policies *schema) {
	atMost(64)(policies)
	at(policies, "*", func(policy *schema) {
		rule(
			"(has(self.event) || (has(self.events) && size(self.events) > 0)) != has(self.exitCode)",
			"a policy needs either events or an exitCode",
		)(
			policy,
		)
		rule("self.?exitCode.orValue(1) != 0", "exitCode cannot be 0")(policy)
		at(policy, "timeout", duration)
	})
}
