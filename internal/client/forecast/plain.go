package forecast

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/policy"
	"muster.dev/muster/internal/schedule/virtual"
)

// plainSet names the one set of a job that is no gang.
const plainSet = "pod"

// plainPods are those that a job without a gang runs at once.
type plainPods struct {
	sample *corev1.Pod
	count  int
	// bound are those of them that have their nodes.
	bound []*corev1.Pod
}

func countOf(kind *workload.Kind, job plan.Object) (count int) {
	for _, set := range kind.PodSets(job) {
		count += set.Count
	}
	return min(max(count, 1), gang.MaxSize)
}

// plainPodsOf prefers a sample that has no node, since the view forgets where a bound pod may run.
func (s *stage) plainPodsOf(kind *workload.Kind, job plan.Object, pods []*corev1.Pod) *plainPods {
	plain := &plainPods{sample: pods[0], count: len(pods)}
	if sets := kind.PodSets(job); len(sets) > 0 {
		plain.sample = &corev1.Pod{ObjectMeta: sets[0].Template.ObjectMeta, Spec: sets[0].Template.Spec}
		plain.sample.Namespace = job.GetNamespace()
		plain.sample = (&rehearsal{View: s.view, stage: s}).asStored(plain.sample)
	}
	for _, pod := range pods {
		if pod.Spec.NodeName == "" {
			plain.sample = pod
		} else {
			plain.bound = append(plain.bound, pod)
		}
	}
	return plain
}

// askFor leaves a job idle whose pods are all gated, since nothing tells when a gate is removed.
func (p *part) askFor(pods *plainPods) {
	gates := pods.sample.Spec.SchedulingGates
	switch {
	case len(gates) == 0 || len(pods.bound) > 0:
		p.plain = pods
	case tracking.AwaitsPodGroup(pods.sample):
		p.state.Blocker = tracking.Blocker{Message: "its pods wait in a PodGroup"}
	default:
		message := "its pods wait for the scheduling gate " + gates[0].Name
		p.state.Blocker = tracking.Blocker{Reason: tracking.ForeignGate, Message: message}
	}
}

func (p *plainPods) job(key plan.Key) virtual.Job {
	members := make([]int, p.count)
	for i := range members {
		members[i] = i
	}
	request := &policy.Request{Key: key, Job: key.Name, Short: true}
	// The device claims that were made for the sample are not those of the other pods.
	sample := new(*p.sample)
	if len(sample.Spec.ResourceClaims) > 0 {
		sample.UID = ""
	}
	request.Required.Add(plainSet, fit.ShapeOf(sample), members)
	j := virtual.Job{Gang: policy.Gang{Request: request}, Plain: true}
	for i, pod := range p.bound {
		onNode := policy.Pod{Shape: fit.ShapeOf(pod), Node: pod.Spec.NodeName}
		j.Pods = append(j.Pods, policy.Seat{Set: plainSet, Member: i, Pod: onNode})
	}
	if len(p.bound) > 0 {
		byAge := func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }
		request.PlacedAt = slices.MinFunc(p.bound, byAge).CreationTimestamp.Time
	}
	return j
}
