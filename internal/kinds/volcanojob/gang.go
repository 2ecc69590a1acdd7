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
		required := p.required(t, members, max(0, minimums[t.Name]-(int(t.Replicas)-len(members))))
		set := gang.PodSet(t.Name, p.templatePod(t, 0), intset.Of(members...), intset.Of(required...))
		set.Deferred = p.awaited(t) != ""
		if t.PartitionPolicy != nil {
			set.GroupSize = t.PartitionPolicy.PartitionSize
		}
		spec.PodSets = append(spec.PodSets, set)
	}
	return spec
}

// required picks so many of the members. Once a task has started, any that have room will
// do, and a scale-up adds none: neither should cost the running pods their gang.
func (p *pass) required(t *volcano.TaskSpec, members []int, count int) []int {
	set := p.gang.Set(t.Name)
	if set == nil || !set.Released {
		return members[:count]
	}
	size := partitionSize(t)
	broken := map[int]int{}
	for _, member := range set.Unseated(intset.Of(members...)) {
		broken[member/size] = 1
	}
	spare := func(member int) int {
		if set.Needed.Has(member) {
			return 0
		}
		return 1
	}
	return slices.SortedStableFunc(slices.Values(members), func(a, b int) int {
		return cmp.Or(cmp.Compare(broken[a/size], broken[b/size]), cmp.Compare(spare(a), spare(b)))
	})[:min(count, set.Needed.Len())]
}

// unfinished leaves out a slot whose pod belongs to no gang, such as one that Volcano made.
func (p *pass) unfinished(t *volcano.TaskSpec) (indexes []int) {
	for _, s := range p.byTask[t.Name] {
		if !p.finished(s) && (s.pod == nil || gang.Enrolled(s.pod)) {
			indexes = append(indexes, s.index)
		}
	}
	return indexes
}

// minimums shares the job's minAvailable out: first each task's own, if those apply, then by falling priority.
func (p *pass) minimums() map[string]int {
	spec := &p.job.Spec
	shares := map[string]int{}
	left := int(spec.MinAvailable)
	if taskMinimumsApply(spec) {
		for _, t := range spec.Tasks {
			shares[t.Name] = int(*t.MinAvailable)
			left = left - int(*t.MinAvailable)
		}
	}
	for _, t := range slices.SortedStableFunc(slices.Values(spec.Tasks), func(a, b volcano.TaskSpec) int { return cmp.Compare(p.priority(&b), p.priority(&a)) }) {
		more := min(left, int(t.Replicas)-shares[t.Name])
		size := partitionSize(&t)
		shares[t.Name] = min((shares[t.Name]+more+size-1)/size*size, int(t.Replicas))
		left -= more
	}
	return shares
}

func (p *pass) priority(t *volcano.TaskSpec) int32 {
	if class := plan.PriorityClasses.Get(
		p.snapshot.View,
		plan.Key{Name: cmp.Or(t.Template.Spec.PriorityClassName, p.job.Spec.PriorityClassName)},
	); class != nil {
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

func (p *pass) ready(task string) bool {
	i := taskPosition(&p.job.Spec, task)
	ready := 0
	for _, s := range p.byTask[task] {
		if p.succeeded(s) || (s.pod != nil && tracking.Active(s.pod) && s.pod.Status.Phase == corev1.PodRunning &&
			!slices.ContainsFunc(s.pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return !c.Ready })) {
			ready++
		}
	}
	return i >= 0 && ready >= int(*p.job.Spec.Tasks[i].MinAvailable)
}
