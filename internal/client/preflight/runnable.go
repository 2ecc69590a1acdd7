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

// checkRunnable checks what is particular to local nodes.
func (c *check) checkRunnable(item submit.Item, set workload.PodSet) {
	if !c.Local {
		return
	}
	if c.Simulation != nil {
		c.checkScripts(item, set)
		return
	}
	if c.Isolated() {
		c.checkDenials(item, set)
	}
	c.warnOfSharedNetwork(item, set)
	c.warnOfNoToken(item, set)
	for field, container := range set.Containers() {
		c.warnOfProbes(item, field, container)
		if c.UsesImage(container) {
			continue
		}
		c.checkCommand(item, field+".command", set, container)
		if c.Trusted {
			c.warnOfTrust(item, field, container)
		} else {
			c.warnOfUsers(item, set, field, container, profile.Image{})
		}
	}
}

func (c *check) checkScripts(item submit.Item, set workload.PodSet) {
	const remedy = `Give values by attempt, optionally by index, as in "0;3-5=1,1,0".`
	pod := &corev1.Pod{ObjectMeta: set.Template.ObjectMeta, Spec: set.Template.Spec}
	for _, container := range set.Containers() {
		if _, err := c.Simulation.ScriptFor(pod, container); err != nil {
			c.refuse(item.Obstacle(set.Field+"metadata.annotations", err.Error(), remedy))
		}
	}
}

// checkCommand is for a container that runs this machine's programs.
func (c *check) checkCommand(item submit.Item, field string, set workload.PodSet, container *corev1.Container) {
	if profile.Idles(container) {
		return
	}
	if len(container.Command) == 0 {
		const problem = "there is no command, and the entrypoint of %q is unknown because the image is not pulled"
		const remedy = "Pass --images to run the image, add a command, or pass --simulate to execute nothing."
		c.refuse(item.Obstacle(field, fmt.Sprintf(problem, container.Image), remedy))
		return
	}
	program := container.Command[0]
	path := c.pathOf(container)
	// A variable, or a file that an earlier container writes, is only known at the start.
	relative := strings.Contains(program, "/") && !strings.HasPrefix(program, "/")
	if strings.Contains(program+path, "$(") || path == "" || (relative && container.WorkingDir == "") {
		return
	}
	if c.Isolated() && c.mayBeMounted(set, container, program, path) {
		return
	}
	const remedy = "Pods run this machine's programs: install it, pass --images to run the image's, or pass --simulate."
	found, err := profile.LookPath(program, path, container.WorkingDir)
	switch {
	case err != nil && strings.Contains(program, "/"):
		c.refuse(item.Obstacle(field, fmt.Sprintf("this machine has no program %q", program), remedy))
	case err != nil:
		c.refuse(item.Obstacle(field, fmt.Sprintf("the program %q is not on PATH", program), remedy))
	case c.Isolated() && !c.Host.Shows(found):
		mount := fmt.Sprintf("Pass --mount %s:%[1]s:ro.", filepath.Dir(found))
		c.refuse(item.Obstacle(field, "isolated pods do not see "+found, mount))
	}
}

func (c *check) pathOf(container *corev1.Container) string {
	path := os.Getenv("PATH")
	for _, variable := range container.Env {
		if variable.Name == "PATH" {
			path = variable.Value
		}
	}
	return cmp.Or(c.Env["PATH"], path)
}

// mayBeMounted reports whether a program could be in a volume or a folder of the user's.
func (c *check) mayBeMounted(set workload.PodSet, container *corev1.Container, program, path string) bool {
	var targets []string
	for _, m := range c.Mounts {
		targets = append(targets, m.Target)
	}
	mounts := container.VolumeMounts
	if set.Sample != nil {
		// The controller adds mounts of its own.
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
		holds := func(target string) bool { return profile.Within(filepath.Clean(place), target) }
		return slices.ContainsFunc(targets, holds)
	})
}

func (c *check) checkDenials(item submit.Item, set workload.PodSet) {
	fields := map[string]string{"": set.Field}
	for field, container := range set.Containers() {
		fields[container.Name] = field + "."
	}
	for _, d := range c.Denials(&set.Template.Spec) {
		c.refuse(item.Obstacle(fields[d.Container]+d.Field, d.Problem, d.Remedy))
	}
	if ptr.Deref(set.Template.Spec.ShareProcessNamespace, false) {
		const problem = "local containers do not see each other's processes"
		c.warn(item.Obstacle(set.Field+"spec.shareProcessNamespace", problem, "It has no effect."))
	}
}

func (c *check) warnOfProbes(item submit.Item, field string, container *corev1.Container) {
	probes := []*corev1.Probe{container.StartupProbe, container.ReadinessProbe, container.LivenessProbe}
	if slices.ContainsFunc(probes, profile.AimsAtLoopback) {
		const consequence = "It is not run, and if it is the readiness probe, the pod is never Ready."
		c.warn(item.Obstacle(field, profile.ErrLoopbackProbe.Error(), consequence))
	}
}

func (c *check) warnOfTrust(item submit.Item, field string, container *corev1.Container) {
	for i, mount := range container.VolumeMounts {
		mountField := fmt.Sprintf("%s.volumeMounts[%d]", field, i)
		consequence := fmt.Sprintf("The container sees this machine's own %s.", mount.MountPath)
		c.warn(item.Obstacle(mountField, "with --trust, volumes are not mounted", consequence))
	}
	if info, err := os.Stat(container.WorkingDir); container.WorkingDir != "" && (err != nil || !info.IsDir()) {
		problem := "this machine has no folder " + container.WorkingDir
		c.warn(item.Obstacle(field+".workingDir", problem, "The container starts in its pod's scratch folder."))
	}
}

// warnOfSharedNetwork is for pods that expect an address and a name of their own.
func (c *check) warnOfSharedNetwork(item submit.Item, set workload.PodSet) {
	spec := cmp.Or(set.Sample, &corev1.Pod{Spec: set.Template.Spec}).Spec
	listens := slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool { return len(c.Ports) > 0 })
	if c.SharesNetwork() && (listens || spec.Subdomain != "") {
		const consequence = "They cannot find each other by name, and only one can listen on each port."
		c.warn(item.Obstacle(set.Field+"spec", "pods share this machine's network", consequence))
	}
}
