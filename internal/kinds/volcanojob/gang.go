package volcanojob

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/topology"
)

func (p *pass) gangSpec() v1alpha1.GangSpec {
	spec := v1alpha1.GangSpec{Queue: p.job.Spec.Queue, PriorityClassName: p.job.Spec.PriorityClassName}
	if estimate := p.job.Spec.RunningEstimate; estimate != nil {
		spec.ExpectedSeconds = gang.Seconds(estimate.Seconds())
	}
	minimums := p.minimums()
	for i := range p.job.Spec.Tasks {
		t := &p.job.Spec.Tasks[i]
		members := p.unfinished(t)
		// A pod that has finished has done its part of the minimum.
		done := int(t.Replicas) - len(members)
		required := p.required(t, members, max(0, minimums[t.Name]-done))
		sample := p.samplePod(t)
		set := gang.PodSet(t.Name, sample, intset.Of(members...), intset.Of(required...))
		// A task that has no pod left to run shields no other.
		set.Evictable = len(members) == 0 || gang.Evictable(p.job, sample)
		set.Deferred = p.awaited(t) != ""
		if t.PartitionPolicy != nil {
			set.GroupSize = t.PartitionPolicy.PartitionSize
		}
		gang.AddRules(&set, topologyRules(&p.job.Spec, t)...)
		for _, s := range p.byTask[t.Name] {
			if s.pod != nil && !gang.Enrolled(s.pod) && tracking.Active(s.pod) {
				spec.Anchors = topology.Anchored(spec.Anchors, set.Topology, s.index, s.pod.Spec.NodeName)
			}
		}
		spec.PodSets = append(spec.PodSets, set)
	}
	return spec
}

// topologyRules returns those of the job and of a task's partitions.
func topologyRules(spec *volcano.JobSpec, t *volcano.TaskSpec) (rules []v1alpha1.TopologyRule) {
	add := func(scope string, sliceSize int32, field *volcano.NetworkTopologySpec) {
		if field == nil {
			return
		}
		soft := field.Mode == volcano.SoftNetworkTopologyMode
		rule := topology.OfTiers(scope, soft, field.HighestTierAllowed, field.HighestTierName)
		rule.SliceSize = sliceSize
		rules = append(rules, rule)
	}
	add(topology.WholeJob, 0, spec.NetworkTopology)
	if policy := t.PartitionPolicy; policy != nil {
		add("partitions/"+t.Name, policy.PartitionSize, policy.NetworkTopology)
	}
	return rules
}

// required picks so many of the members. Once a task has started, it prefers those that have room, and a scale-up
// adds none. The running pods would otherwise lose their gang for the want of a member that they can do without.
func (p *pass) required(t *volcano.TaskSpec, members []int, count int) []int {
	set := p.Gang.Set(t.Name)
	if set == nil || !set.Ungated {
		return members[:count]
	}
	preferred := set.BestForMinimum(members, partitionSize(t))
	return preferred[:min(count, set.Needed.Len())]
}

// unfinished returns the indexes of a task that need a seat. A pod that belongs to no gang, such as one that
// Volcano made, needs none.
func (p *pass) unfinished(t *volcano.TaskSpec) (indexes []int) {
	for _, s := range p.byTask[t.Name] {
		if !p.finished(s) && (s.pod == nil || gang.Enrolled(s.pod)) {
			indexes = append(indexes, s.index)
		}
	}
	return indexes
}

// minimums divides the job's minAvailable among its tasks. Each first gets its own minimum, if those apply, and the
// rest goes to the tasks of the highest priority, in whole partitions.
func (p *pass) minimums() map[string]int {
	spec := &p.job.Spec
	shares := map[string]int{}
	left := int(spec.MinAvailable)
	if taskMinimumsApply(spec) {
		for _, t := range spec.Tasks {
			shares[t.Name] = int(*t.MinAvailable)
			left -= int(*t.MinAvailable)
		}
	}
	byPriority := slices.SortedStableFunc(slices.Values(spec.Tasks), func(a, b volcano.TaskSpec) int {
		return cmp.Compare(p.priority(&b), p.priority(&a))
	})
	for _, t := range byPriority {
		more := min(left, int(t.Replicas)-shares[t.Name])
		size := partitionSize(&t)
		partitions := (shares[t.Name] + more + size - 1) / size
		shares[t.Name] = min(partitions*size, int(t.Replicas))
		left -= more
	}
	return shares
}

func (p *pass) priority(t *volcano.TaskSpec) int32 {
	name := cmp.Or(t.Template.Spec.PriorityClassName, p.job.Spec.PriorityClassName)
	if class := plan.PriorityClasses.Get(p.View, plan.Key{Name: name}); class != nil {
		return class.Value
	}
	return 0
}

// awaited returns a task that must be ready before t may create pods, or "".
func (p *pass) awaited(t *volcano.TaskSpec) string {
	names := dependencies(t)
	unready := slices.DeleteFunc(slices.Clone(names), p.ready)
	if len(unready) == 0 || (t.DependsOn.Iteration == volcano.IterationAny && len(unready) < len(names)) {
		return ""
	}
	return unready[0]
}

// ready reports whether a task's minimum of pods have succeeded, or run with all their containers ready.
func (p *pass) ready(task string) bool {
	ready := 0
	for _, s := range p.byTask[task] {
		if p.succeeded(s) || (s.pod != nil && containersReady(s.pod)) {
			ready++
		}
	}
	i := taskPosition(&p.job.Spec, task)
	return i >= 0 && ready >= int(*p.job.Spec.Tasks[i].MinAvailable)
}

func containersReady(pod *corev1.Pod) bool {
	running := tracking.Active(pod) && pod.Status.Phase == corev1.PodRunning
	unready := func(c corev1.ContainerStatus) bool { return !c.Ready }
	return running && !slices.ContainsFunc(pod.Status.ContainerStatuses, unready)
}
