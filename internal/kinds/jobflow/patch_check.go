package jobflow

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	flow "volcano.sh/apis/pkg/apis/flow/v1alpha1"

	"muster.dev/muster/internal/kinds/volcanojob"
	"muster.dev/muster/internal/kinds/workload"
)

// checkPatch returns the fault that a step's patch, and not its template, gives the step's job.
func checkPatch(step flow.Flow, template *flow.JobTemplate, job *volcano.Job) error {
	if step.Patch == nil {
		return nil
	}
	for _, task := range withTaskNames(step.Patch.JobSpec).Tasks {
		if err := checkNames(task, template); err != nil {
			return err
		}
	}
	unpatched := &volcano.Job{ObjectMeta: job.ObjectMeta, Spec: template.Spec}
	if faults := faultsOf(job); len(faults) > 0 && len(faultsOf(unpatched)) == 0 {
		return fmt.Errorf("it makes the job of the JobTemplate %s invalid: %s", template.Name, faults[0])
	}
	return nil
}

func faultsOf(job *volcano.Job) []workload.Problem {
	harmless := func(problem workload.Problem) bool { return problem.Effect != workload.Fails }
	return slices.DeleteFunc(volcanojob.Definition.Job.Problems(job), harmless)
}

// checkNames lets a patch add a task or a container that is complete. Any other new name is a slip.
func checkNames(patch volcano.TaskSpec, template *flow.JobTemplate) error {
	var names []string
	var containers []corev1.Container
	for _, task := range withTaskNames(template.Spec).Tasks {
		names = append(names, task.Name)
		if task.Name == patch.Name {
			containers = containersOf(task)
		}
	}
	lacksImage := func(c corev1.Container) bool { return c.Image == "" }
	patched := containersOf(patch)
	if !slices.Contains(names, patch.Name) && (len(patched) == 0 || slices.ContainsFunc(patched, lacksImage)) {
		const format = "the JobTemplate %s has no task %.64q; it has %.200s"
		return fmt.Errorf(format, template.Name, patch.Name, strings.Join(names, ", "))
	}
	for _, c := range patched {
		isNamesake := func(other corev1.Container) bool { return other.Name == c.Name }
		if lacksImage(c) && !slices.ContainsFunc(containers, isNamesake) {
			const format = "the task %.64s of the JobTemplate %s has no container %.64q"
			return fmt.Errorf(format, patch.Name, template.Name, c.Name)
		}
	}
	return nil
}

func containersOf(task volcano.TaskSpec) []corev1.Container {
	return slices.Concat(task.Template.Spec.InitContainers, task.Template.Spec.Containers)
}
