package preflight

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/local/profile"
)

// checkRunnable checks what is particular to local nodes, which have no images.
func (c *check) checkRunnable(item submit.Item, set workload.PodSet) {
	if !c.Local {
		return
	}
	if c.Isolated() {
		c.checkDenials(item, set)
	}
	c.warnOfSharedNetwork(item, set)
	for field, container := range containers(set) {
		if c.Simulation == nil {
			c.checkCommand(item, field, set, container)
			c.warnOfGaps(item, field, container)
			continue
		}
		pod := &corev1.Pod{ObjectMeta: set.Template.ObjectMeta, Spec: set.Template.Spec}
		if _, err := c.Simulation.ScriptFor(pod, container); err != nil {
			c.refuse(
				item.Obstacle(
					set.Field+"metadata.annotations",
					err.Error(),
					`Give values by attempt, optionally by index, as in "0;3-5=1,1,0".`,
				),
			)
		}
	}
}

func (c *check) checkCommand(item submit.Item, field string, set workload.PodSet, container *corev1.Container) {
	field += ".command"
	if profile.Idles(container) {
		return
	}
	if len(container.Command) == 0 {
		c.refuse(
			item.Obstacle(
				field,
				fmt.Sprintf(
					"there is no command, and the entrypoint of %q is unknown because images are not pulled",
					container.Image,
				),
				"Add a command, or use --simulate to run the job without executing anything.",
			),
		)
		return
	}
	program := container.Command[0]
	path := os.Getenv("PATH")
	for _, variable := range container.Env {
		if variable.Name == "PATH" {
			path = variable.Value
		}
	}
	path = cmp.Or(c.Env["PATH"], path)
	// A variable, or a file that an earlier container writes, is only known at the start.
	relative := strings.Contains(program, "/") && !strings.HasPrefix(program, "/")
	if strings.Contains(program+path, "$(") || path == "" || (relative && container.WorkingDir == "") {
		return
	}
	if c.Isolated() && c.mayBeMounted(set, container, program, path) {
		return
	}
	switch found, err := profile.LookPath(program, path, container.WorkingDir); {
	case err != nil && strings.Contains(program, "/"):
		c.refuse(item.Obstacle(field, fmt.Sprintf("this machine has no program %q", program), installRemedy))
	case err != nil:
		c.refuse(item.Obstacle(field, fmt.Sprintf("the program %q is not on PATH", program), installRemedy))
	case c.Isolated() && !c.Host.Shows(found):
		c.refuse(
			item.Obstacle(
				field,
				"isolated pods do not see "+found,
				fmt.Sprintf("Pass --mount %s:%[1]s:ro.", filepath.Dir(found)),
			),
		)
	}
}

const installRemedy = "Pods run this machine's programs: install it, or use --simulate."

// mayBeMounted reports whether a program could be in a volume or a folder of the user's.
func (c *check) mayBeMounted(set workload.PodSet, container *corev1.Container, program, path string) bool {
	var targets []string
	for _, m := range c.Mounts {
		targets = append(targets, m.Target)
	}
	mounts := container.VolumeMounts
	if set.Sample != nil {
		// The controller adds some.
		mounts = slices.Concat(mounts, set.Sample.Spec.Containers[0].VolumeMounts)
	}
	for _, m := range mounts {
		targets = append(targets, filepath.Join("/", m.MountPath))
	}
	places := filepath.SplitList(path)
	if filepath.IsAbs(program) {
		places = []string{program}
	} else if strings.Contains(program, "/") {
		places = []string{filepath.Join(container.WorkingDir, program)}
	}
	return slices.ContainsFunc(places, func(place string) bool {
		return slices.ContainsFunc(
			targets,
			func(target string) bool { return profile.Within(filepath.Clean(place), target) },
		)
	})
}

func (c *check) checkDenials(item submit.Item, set workload.PodSet) {
	fields := map[string]string{"": set.Field}
	for field, container := range containers(set) {
		fields[container.Name] = field + "."
	}
	for _, d := range c.Denials(&set.Template.Spec) {
		c.refuse(item.Obstacle(fields[d.Container]+d.Field, d.Problem, d.Remedy))
	}
	if spec := set.Template.Spec; ptr.Deref(spec.ShareProcessNamespace, false) {
		c.Warnings = append(
			c.Warnings,
			item.Obstacle(
				set.Field+"spec.shareProcessNamespace",
				"local containers do not see each other's processes",
				"It has no effect.",
			),
		)
	}
}

func (c *check) warnOfGaps(item submit.Item, field string, container *corev1.Container) {
	warn := func(subfield, problem, consequence string) {
		c.Warnings = append(c.Warnings, item.Obstacle(field+subfield, problem, consequence))
	}
	if slices.ContainsFunc(
		[]*corev1.Probe{container.StartupProbe, container.ReadinessProbe, container.LivenessProbe},
		profile.AimsAtLoopback,
	) {
		warn(
			"",
			profile.ErrLoopbackProbe.Error(),
			"It is not run, and if it is the readiness probe, the pod is never Ready.",
		)
	}
	if !c.Trusted {
		return
	}
	for i, mount := range container.VolumeMounts {
		warn(
			fmt.Sprintf(".volumeMounts[%d]", i),
			"with --trust, volumes are not mounted",
			fmt.Sprintf("The container sees this machine's own %s.", mount.MountPath),
		)
	}
	if info, err := os.Stat(container.WorkingDir); container.WorkingDir != "" && (err != nil || !info.IsDir()) {
		warn(
			".workingDir",
			fmt.Sprintf("this machine has no folder %s", container.WorkingDir),
			"The container starts in its pod's scratch folder.",
		)
	}
}

// warnOfSharedNetwork is for pods that expect an address and a name of their own.
func (c *check) warnOfSharedNetwork(item submit.Item, set workload.PodSet) {
	spec := cmp.Or(set.Sample, &corev1.Pod{Spec: set.Template.Spec}).Spec
	listens := slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool { return len(c.Ports) > 0 })
	if (c.Trusted || c.HostNetwork) && c.Simulation == nil && (listens || spec.Subdomain != "") {
		c.Warnings = append(
			c.Warnings,
			item.Obstacle(
				set.Field+"spec",
				"pods share this machine's network",
				"They cannot find each other by name, and only one can listen on each port.",
			),
		)
	}
}
