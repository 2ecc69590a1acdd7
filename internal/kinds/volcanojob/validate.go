package volcanojob

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation/field"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"

	"muster.dev/muster/internal/kinds/volcanojob/plugins"
	"muster.dev/muster/internal/schedule/gang"
)

// These limits bound the work of one decision. Muster's CRD has lower ones, which Volcano's own does not.
const (
	// maxTasks is more than the API server can store in one Gang.
	maxTasks   = 5000
	maxVolumes = 256
	// maxPolicies allows one for every event and every exit code.
	maxPolicies = 512
	// maxAdditions bounds the mounts and variables that are added to the containers of all templates together.
	maxAdditions = 1 << 21
)

var (
	specPath  = field.NewPath("spec")
	tasksPath = specPath.Child("tasks")

	policyEvents = []bus.Event{
		bus.AnyEvent, bus.PodFailedEvent, bus.PodEvictedEvent, bus.PodPendingEvent,
		bus.JobUnknownEvent, bus.TaskCompletedEvent, bus.TaskFailedEvent, bus.JobUpdatedEvent,
	}
	policyActions = []bus.Action{
		bus.AbortJobAction, bus.RestartJobAction, bus.RestartTaskAction, bus.RestartPartitionAction,
		bus.RestartPodAction, bus.TerminateJobAction, bus.CompleteJobAction, bus.ResumeJobAction,
	}
)

// validation collects the errors in a spec.
type validation struct {
	errors field.ErrorList
	// positions has the first task of each name.
	positions map[string]int
}

func (v *validation) reject(path *field.Path, value any, format string, args ...any) {
	v.errors = append(v.errors, field.Invalid(path, value, fmt.Sprintf(format, args...)))
}

func (v *validation) atMost(path *field.Path, count, limit int, what string) {
	if count > limit {
		v.reject(path, count, "a job may have at most %d %s", limit, what)
	}
}

func (v *validation) notNegative(path *field.Path, value int32) {
	if value < 0 {
		v.reject(path, value, "must not be negative")
	}
}

// Validate applies the rules of Volcano's webhook to a job that has its defaults. It repeats
// those of Muster's CRD, because the cluster may have Volcano's own.
func Validate(job *volcano.Job) field.ErrorList {
	spec := &job.Spec
	if errors := checkLimits(spec); len(errors) > 0 {
		return errors
	}
	v := &validation{positions: taskPositions(spec)}
	if len(spec.Tasks) == 0 {
		v.reject(tasksPath, 0, "a job needs a task")
	}
	// A default minimum is the sum of the tasks', whose own errors say more.
	derived := int(spec.MinAvailable) == sumOfTaskMinimums(spec)
	if int(spec.MinAvailable) > Size(spec) && !derived {
		v.reject(specPath.Child("minAvailable"), spec.MinAvailable, "is above the sum of the tasks' replicas")
	}
	if !derived {
		v.notNegative(specPath.Child("minAvailable"), spec.MinAvailable)
	}
	if spec.Queue == "root" {
		v.reject(specPath.Child("queue"), spec.Queue, "takes no jobs")
	}
	v.policies(specPath.Child("policies"), spec.Policies)
	v.topology(specPath.Child("networkTopology"), spec.NetworkTopology)
	for i := range spec.Tasks {
		v.task(job, i)
	}
	v.cycles(spec.Tasks)
	v.volumes(spec.Volumes)
	return append(v.errors, plugins.Of(job).Errors...)
}

// checkLimits comes before all else, and takes time only in proportion to the length of the spec.
func checkLimits(spec *volcano.JobSpec) field.ErrorList {
	v := &validation{}
	v.atMost(tasksPath, len(spec.Tasks), maxTasks, "tasks")
	v.atMost(tasksPath, Size(spec), gang.MaxSize, "pods")
	v.atMost(specPath.Child("volumes"), len(spec.Volumes), maxVolumes, "volumes")
	v.atMost(specPath.Child("policies"), len(spec.Policies), maxPolicies, "policies")
	for i := range spec.Tasks {
		t := &spec.Tasks[i]
		v.atMost(tasksPath.Index(i).Child("policies"), len(t.Policies), maxPolicies, "policies in a task")
		v.atMost(tasksPath.Index(i).Child("dependsOn"), len(dependencies(t)), maxTasks, "dependencies in a task")
	}
	v.atMost(tasksPath, additions(spec), maxAdditions, "mounts and host variables in all its containers")
	return v.errors
}

// additions counts what every container gets: a mount for each volume, and from the svc plugin two variables for
// each task.
func additions(spec *volcano.JobSpec) int {
	each := len(spec.Volumes)
	if slices.Contains(plugins.Of(&volcano.Job{Spec: *spec}).Names(), "svc") {
		each += 2 * len(spec.Tasks)
	}
	containers := 0
	for i := range spec.Tasks {
		pod := &spec.Tasks[i].Template.Spec
		containers += len(pod.InitContainers) + len(pod.Containers)
	}
	return each * containers
}

func (v *validation) volumes(volumes []volcano.VolumeSpec) {
	mounted := map[string]bool{}
	for i, volume := range volumes {
		path := specPath.Child("volumes").Index(i)
		if volume.VolumeClaim == nil && volume.VolumeClaimName == "" {
			v.reject(path, volume.MountPath, "needs volumeClaimName or volumeClaim")
		}
		if mounted[volume.MountPath] {
			v.reject(path.Child("mountPath"), volume.MountPath, "is used twice")
		}
		mounted[volume.MountPath] = true
	}
}

func (v *validation) task(job *volcano.Job, i int) {
	t := &job.Spec.Tasks[i]
	path := tasksPath.Index(i)
	if v.positions[t.Name] != i {
		v.reject(path.Child("name"), t.Name, "is also the name of an earlier task")
	}
	last := plugins.PodName(job, t, max(0, int(t.Replicas)-1))
	if len(content.IsLabelValue(last)) > 0 {
		v.reject(path.Child("name"), t.Name, "gives the pod name %s, which must fit a label of 63 characters", last)
	}
	v.notNegative(path.Child("replicas"), t.Replicas)
	if *t.MinAvailable != t.Replicas {
		v.notNegative(path.Child("minAvailable"), *t.MinAvailable)
	}
	if *t.MinAvailable > t.Replicas {
		v.reject(path.Child("minAvailable"), *t.MinAvailable, "is above replicas")
	}
	if len(t.Template.Spec.Containers) == 0 {
		v.reject(path.Child("template", "spec", "containers"), 0, "a pod needs a container")
	}
	v.policies(path.Child("policies"), t.Policies)
	if t.PartitionPolicy != nil {
		v.partitions(path, t)
	}
	if wantsNUMA(t) {
		v.wholeCPUs(path, t)
	}
	v.dependencies(path.Child("dependsOn"), t)
}

func (v *validation) partitions(task *field.Path, t *volcano.TaskSpec) {
	policy := t.PartitionPolicy
	size := int(policy.PartitionSize)
	if int(t.Replicas) != int(policy.TotalPartitions)*size {
		v.reject(task.Child("replicas"), t.Replicas, "must be totalPartitions times partitionSize")
	}
	if policy.MinPartitions != 0 && int(*t.MinAvailable) != int(policy.MinPartitions)*size {
		v.reject(task.Child("minAvailable"), *t.MinAvailable, "must be minPartitions times partitionSize")
	}
	v.topology(task.Child("partitionPolicy", "networkTopology"), policy.NetworkTopology)
}

func (v *validation) wholeCPUs(task *field.Path, t *volcano.TaskSpec) {
	for _, c := range slices.Concat(t.Template.Spec.InitContainers, t.Template.Spec.Containers) {
		millis := max(c.Resources.Requests.Cpu().MilliValue(), c.Resources.Limits.Cpu().MilliValue())
		if millis <= 0 || millis%1000 != 0 {
			v.reject(task.Child("topologyPolicy"), t.TopologyPolicy, "needs container %s to ask for whole CPUs", c.Name)
		}
	}
}

func (v *validation) dependencies(path *field.Path, t *volcano.TaskSpec) {
	for _, name := range dependencies(t) {
		if _, known := v.positions[name]; !known {
			v.reject(path.Child("name"), name, "is not a task of this job")
		}
	}
}

// cycles rejects the task at which each cycle of dependencies closes. It follows every dependency once.
func (v *validation) cycles(tasks []volcano.TaskSpec) {
	visited := make([]bool, len(tasks))
	onPath := make([]bool, len(tasks))
	closes := make([]bool, len(tasks))
	var visit func(i int)
	visit = func(i int) {
		if visited[i] {
			closes[i] = closes[i] || onPath[i]
			return
		}
		visited[i] = true
		onPath[i] = true
		for _, name := range dependencies(&tasks[i]) {
			if next, known := v.positions[name]; known {
				visit(next)
			}
		}
		onPath[i] = false
	}
	for i := range tasks {
		visit(i)
		if closes[i] {
			v.reject(tasksPath.Index(i).Child("dependsOn"), tasks[i].Name, "makes the task wait for itself")
		}
	}
}

func taskPositions(spec *volcano.JobSpec) map[string]int {
	positions := make(map[string]int, len(spec.Tasks))
	for i := range slices.Backward(spec.Tasks) {
		positions[spec.Tasks[i].Name] = i
	}
	return positions
}

// taskPosition returns -1 if the job has no task of that name. It compares in place, since a task is slow to copy.
func taskPosition(spec *volcano.JobSpec, name string) int {
	for i := range spec.Tasks {
		if spec.Tasks[i].Name == name {
			return i
		}
	}
	return -1
}

func dependencies(t *volcano.TaskSpec) []string {
	if t.DependsOn == nil {
		return nil
	}
	return t.DependsOn.Name
}

func (v *validation) topology(path *field.Path, t *volcano.NetworkTopologySpec) {
	if t != nil && t.HighestTierAllowed != nil && t.HighestTierName != "" {
		v.reject(path.Child("highestTierName"), t.HighestTierName, "cannot go with highestTierAllowed")
	}
}

func (v *validation) policies(list *field.Path, policies []volcano.LifecyclePolicy) {
	events := map[bus.Event]bool{}
	codes := map[int32]bool{}
	for i, policy := range policies {
		path := list.Index(i)
		if hasEvents := len(eventsOf(policy)) > 0; hasEvents == (policy.ExitCode != nil) {
			v.reject(path, policy.Action, "a policy needs either events or an exitCode")
		}
		if !slices.Contains(policyActions, policy.Action) {
			v.reject(path.Child("action"), policy.Action, "must be one of %v", policyActions)
		}
		if code := policy.ExitCode; code != nil {
			if *code == 0 || codes[*code] {
				v.reject(path.Child("exitCode"), *code, "must not be 0, or be in an earlier policy")
			}
			codes[*code] = true
		}
		for _, event := range eventsOf(policy) {
			if !slices.Contains(policyEvents, event) {
				v.reject(path.Child("event"), event, "must be one of %v", policyEvents)
			} else if events[event] {
				v.reject(path.Child("event"), event, "is in an earlier policy")
			}
			events[event] = true
		}
	}
	if events[bus.AnyEvent] && len(events) > 1 {
		v.reject(list, bus.AnyEvent, "leaves nothing for the other events in the list")
	}
}
