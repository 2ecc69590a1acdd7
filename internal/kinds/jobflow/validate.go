package jobflow

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	flow "volcano.sh/apis/pkg/apis/flow/v1alpha1"

	"muster.dev/muster/internal/kinds/workload"
)

const (
	// maxSteps keeps the status and the ledger within what the API server stores.
	maxSteps = 1000
	// maxJobName is that of a Volcano Job, whose name is the value of a label.
	maxJobName = 63
)

func stepField(i int) string { return fmt.Sprintf("spec.flows[%d]", i) }

func targetsOf(step flow.Flow) []string {
	if step.DependsOn == nil {
		return nil
	}
	return step.DependsOn.Targets
}

func invalid(field, format string, args ...any) workload.Problem {
	return workload.Problem{Field: field, Text: fmt.Sprintf(format, args...), Effect: workload.Fails}
}

// validate applies the rules that no schema can, which Volcano leaves to a webhook.
func validate(f *flow.JobFlow) (problems []workload.Problem) {
	steps := f.Spec.Flows
	if len(steps) > maxSteps {
		return []workload.Problem{invalid("spec.flows", "has %d steps, and may have at most %d", len(steps), maxSteps)}
	}
	positions := map[string]int{}
	for i, step := range steps {
		if err := checkJobName(workload.NameOrSample(f) + "-" + step.Name); err != nil {
			problems = append(problems, invalid(stepField(i)+".name", "%v", err))
		}
		if _, taken := positions[step.Name]; taken {
			problems = append(problems, invalid(stepField(i)+".name", "an earlier step is %.64q too", step.Name))
		}
		positions[step.Name] = i
	}
	isUnknown := func(target string) bool {
		_, known := positions[target]
		return !known
	}
	for i, step := range steps {
		targets := targetsOf(step)
		if n := slices.IndexFunc(targets, isUnknown); n >= 0 {
			field := fmt.Sprintf("%s.dependsOn.targets[%d]", stepField(i), n)
			problems = append(problems, invalid(field, "the flow has no step %.64q", targets[n]))
		}
	}
	if len(problems) > 0 {
		return problems
	}
	if cycle := findCycle(steps, positions); cycle != nil {
		field := stepField(positions[cycle[0]]) + ".dependsOn.targets"
		return []workload.Problem{invalid(field, "the steps form a cycle: %.1000s", strings.Join(cycle, " waits for "))}
	}
	return nil
}

func checkJobName(name string) error {
	if len(name) > maxJobName {
		return fmt.Errorf("the name of its job, %.80q, is longer than %d characters", name, maxJobName)
	}
	if faults := content.IsDNS1123Subdomain(name); len(faults) > 0 {
		return fmt.Errorf("the name of its job, %q, is invalid: %s", name, faults[0])
	}
	return nil
}

// findCycle returns nil, or steps of which each waits for the next and the last is the first.
func findCycle(steps []flow.Flow, positions map[string]int) []string {
	var path []string
	onPath := map[string]bool{}
	cleared := map[string]bool{}
	var visit func(step string) []string
	visit = func(step string) []string {
		if cleared[step] {
			return nil
		}
		if onPath[step] {
			return append(path[slices.Index(path, step):], step)
		}
		onPath[step] = true
		path = append(path, step)
		for _, target := range targetsOf(steps[positions[step]]) {
			if cycle := visit(target); cycle != nil {
				return cycle
			}
		}
		path = path[:len(path)-1]
		cleared[step] = true
		return nil
	}
	for _, step := range steps {
		if cycle := visit(step.Name); cycle != nil {
			return cycle
		}
	}
	return nil
}
