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

var specPath = field.NewPath("spec")

type validation struct{ field.ErrorList }

func (v *validation) require(holds bool, path *field.Path, value any, format string, args ...any) {
	if !holds {
		v.ErrorList = append(v.ErrorList, field.Invalid(path, value, fmt.Sprintf(format, args...)))
	}
}

// Validate applies the rules of Volcano's webhook to a job that has its defaults. It repeats
// those of Muster's CRD, because the cluster may have Volcano's own.
func Validate(job *volcano.Job) field.ErrorList {
	v := &validation{}
	spec := &job.Spec
	v.require(len(spec.Tasks) > 0, specPath.Child("tasks"), 0, "a job needs a task")
	v.require(
		Size(spec) <= gang.MaxSize,
		specPath.Child("tasks"),
		Size(spec),
		"a job may have at most %d pods",
		gang.MaxSize,
	)
	v.require(
		int(spec.MinAvailable) <= Size(spec),
		specPath.Child("minAvailable"),
		spec.MinAvailable,
		"is above the sum of the tasks' replicas",
	)
	v.require(spec.Queue != "root", specPath.Child("queue"), spec.Queue, "takes no jobs")
	v.policies(specPath.Child("policies"), spec.Policies)
	v.topology(specPath.Child("networkTopology"), spec.NetworkTopology)
	for i := range spec.Tasks {
		v.task(job, i)
	}
	for i, volume := range spec.Volumes {
		path := specPath.Child("volumes").Index(i)
		v.require(
			volume.VolumeClaim != nil || volume.VolumeClaimName != "",
			path,
			volume.MountPath,
			"needs volumeClaimName or volumeClaim",
		)
		v.require(
			!slices.ContainsFunc(
				spec.Volumes[:i],
				func(other volcano.VolumeSpec) bool { return other.MountPath == volume.MountPath },
			),
			path.Child("mountPath"),
			volume.MountPath,
			"is used twice",
		)
	}
	return append(v.ErrorList, plugins.Of(job).Errors...)
}

func (v *validation) task(job *volcano.Job, i int) {
	t := &job.Spec.Tasks[i]
	path := specPath.Child("tasks").Index(i)
	v.require(taskPosition(&job.Spec, t.Name) == i, path.Child("name"), t.Name, "is also the name of an earlier task")
	last := plugins.PodName(job, t, max(0, int(t.Replicas)-1))
	v.require(
		len(content.IsLabelValue(last)) == 0,
		path.Child("name"),
		t.Name,
		"gives the pod name %s, which must fit a label of 63 characters",
		last,
	)
	v.require(*t.MinAvailable <= t.Replicas, path.Child("minAvailable"), *t.MinAvailable, "is above replicas")
	v.require(
		len(t.Template.Spec.Containers) > 0,
		path.Child("template", "spec", "containers"),
		0,
		"a pod needs a container",
	)
	v.policies(path.Child("policies"), t.Policies)
	if p := t.PartitionPolicy; p != nil {
		v.require(
			int(t.Replicas) == int(p.TotalPartitions)*int(p.PartitionSize),
			path.Child("replicas"),
			t.Replicas,
			"must be totalPartitions times partitionSize",
		)
		v.require(
			p.MinPartitions == 0 || int(*t.MinAvailable) == int(p.MinPartitions)*int(p.PartitionSize),
			path.Child("minAvailable"),
			*t.MinAvailable,
			"must be minPartitions times partitionSize",
		)
		v.topology(path.Child("partitionPolicy", "networkTopology"), p.NetworkTopology)
	}
	if t.TopologyPolicy != "" && t.TopologyPolicy != volcano.None {
		for _, c := range slices.Concat(t.Template.Spec.InitContainers, t.Template.Spec.Containers) {
			cpu := max(c.Resources.Requests.Cpu().MilliValue(), c.Resources.Limits.Cpu().MilliValue())
			v.require(
				cpu > 0 && cpu%1000 == 0,
				path.Child("topologyPolicy"),
				t.TopologyPolicy,
				"needs container %s to ask for whole CPUs",
				c.Name,
			)
		}
	}
	for _, name := range dependencies(t) {
		v.require(
			taskPosition(&job.Spec, name) >= 0,
			path.Child("dependsOn", "name"),
			name,
			"is not a task of this job",
		)
	}
	v.require(
		!dependsOn(&job.Spec, t, t.Name, map[string]bool{}),
		path.Child("dependsOn"),
		t.Name,
		"makes the task wait for itself",
	)
}

func taskPosition(spec *volcano.JobSpec, name string) int {
	return slices.IndexFunc(spec.Tasks, func(t volcano.TaskSpec) bool { return t.Name == name })
}

func dependencies(t *volcano.TaskSpec) []string {
	if t.DependsOn == nil {
		return nil
	}
	return t.DependsOn.Name
}

func dependsOn(spec *volcano.JobSpec, t *volcano.TaskSpec, target string, visited map[string]bool) bool {
	return slices.ContainsFunc(dependencies(t), func(name string) bool {
		i := taskPosition(spec, name)
		seen := visited[name]
		visited[name] = true
		return name == target || (i >= 0 && !seen && dependsOn(spec, &spec.Tasks[i], target, visited))
	})
}

func (v *validation) topology(path *field.Path, t *volcano.NetworkTopologySpec) {
	if t != nil {
		v.require(
			t.HighestTierAllowed == nil || t.HighestTierName == "",
			path.Child("highestTierName"),
			t.HighestTierName,
			"cannot go with highestTierAllowed",
		)
	}
}

var (
	policyEvents = []bus.Event{bus.AnyEvent, bus.PodFailedEvent, bus.PodEvictedEvent, bus.PodPendingEvent,
		bus.JobUnknownEvent, bus.TaskCompletedEvent, bus.TaskFailedEvent, bus.JobUpdatedEvent}
	policyActions = []bus.Action{
		bus.AbortJobAction,
		bus.RestartJobAction,
		bus.RestartTaskAction,
		bus.RestartPartitionAction,
		bus.RestartPodAction,
		bus.TerminateJobAction,
		bus.CompleteJobAction,
		bus.ResumeJobAction,
	}
)

func (v *validation) policies(list *field.Path, policies []volcano.LifecyclePolicy) {
	events := map[bus.Event]bool{}
	codes := map[int32]bool{}
	for i, policy := range policies {
		path := list.Index(i)
		v.require(
			(len(eventsOf(policy)) > 0) != (policy.ExitCode != nil),
			path,
			policy.Action,
			"a policy needs either events or an exitCode",
		)
		v.require(
			slices.Contains(policyActions, policy.Action),
			path.Child("action"),
			policy.Action,
			"must be one of %v",
			policyActions,
		)
		if code := policy.ExitCode; code != nil {
			v.require(
				*code != 0 && !codes[*code],
				path.Child("exitCode"),
				*code,
				"must not be 0, or be in an earlier policy",
			)
			codes[*code] = true
		}
		for _, event := range eventsOf(policy) {
			v.require(
				slices.Contains(policyEvents, event),
				path.Child("event"),
				event,
				"must be one of %v",
				policyEvents,
			)
			v.require(!events[event], path.Child("event"), event, "is in an earlier policy")
			events[event] = true
		}
	}
	v.require(
		!events[bus.AnyEvent] || len(events) == 1,
		list,
		bus.AnyEvent,
		"leaves nothing for the other events in the list",
	)
}
