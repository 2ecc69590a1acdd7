package preflight

import (
	"fmt"
	"os"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/local/node"
	"muster.dev/muster/internal/submit"
	"muster.dev/muster/internal/workload"
)

// checkRunnable checks what is particular to local nodes, which have no images.
func (c *check) checkRunnable(item submit.Item, set workload.PodSet) {
	if !c.Local {
		return
	}
	for field, container := range containers(set) {
		if c.Simulation == nil {
			c.checkCommand(item, field, container)
			c.warnOfGaps(item, field, container)
			continue
		}
		pod := &corev1.Pod{ObjectMeta: set.Template.ObjectMeta, Spec: set.Template.Spec}
		if _, err := c.Simulation.ScriptFor(pod, container); err != nil {
			c.refuse(item.Obstacle(set.Field+"metadata.annotations", err.Error(), `Give values by attempt, optionally by index, as in "0;3-5=1,1,0".`))
		}
	}
}

func (c *check) checkCommand(item submit.Item, field string, container *corev1.Container) {
	field += ".command"
	if len(container.Command) == 0 {
		c.refuse(item.Obstacle(field, fmt.Sprintf("there is no command, and the entrypoint of %q is unknown because images are not pulled", container.Image),
			"Add a command, or use --simulate to run the job without executing anything."))
		return
	}
	program, path := container.Command[0], os.Getenv("PATH")
	for _, variable := range container.Env {
		if variable.Name == "PATH" {
			path = variable.Value
		}
	}
	// A variable, or a file that an earlier container writes, is only known at the start.
	relative := strings.Contains(program, "/") && !strings.HasPrefix(program, "/")
	if strings.Contains(program+path, "$(") || path == "" || (relative && container.WorkingDir == "") {
		return
	}
	if _, err := node.LookPath(program, path, container.WorkingDir); err != nil {
		problem := fmt.Sprintf("the program %q is not on PATH", program)
		if strings.Contains(program, "/") {
			problem = fmt.Sprintf("this machine has no program %q", program)
		}
		c.refuse(item.Obstacle(field, problem, "Pods run this machine's programs: install it, or use --simulate."))
	}
}

func (c *check) warnOfGaps(item submit.Item, field string, container *corev1.Container) {
	warn := func(subfield, problem, consequence string) {
		c.Warnings = append(c.Warnings, item.Obstacle(field+subfield, problem, consequence))
	}
	for i, mount := range container.VolumeMounts {
		warn(fmt.Sprintf(".volumeMounts[%d]", i), "volumes are not mounted", fmt.Sprintf("The container sees this machine's own %s.", mount.MountPath))
	}
	if info, err := os.Stat(container.WorkingDir); container.WorkingDir != "" && (err != nil || !info.IsDir()) {
		warn(".workingDir", fmt.Sprintf("this machine has no folder %s", container.WorkingDir), "The container starts in its pod's scratch folder.")
	}
	if slices.ContainsFunc([]*corev1.Probe{container.StartupProbe, container.ReadinessProbe, container.LivenessProbe}, func(p *corev1.Probe) bool { return p != nil }) {
		warn("", "probes are not run", "The container counts as ready while it runs.")
	}
	if container.Lifecycle != nil {
		warn(".lifecycle", "hooks are not run", "The container starts and stops without them.")
	}
}
