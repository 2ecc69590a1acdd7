package jobset

import (
	"cmp"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/batchjob"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/topology"
)

// gangSpec has one pod set for each replicated job, in which each Job has a run of members. So a slice of the size of
// one Job is that Job.
func (p *pass) gangSpec(wave []entry) v1alpha1.GangSpec {
	spec := v1alpha1.GangSpec{
		Queue:             queueOf(p.set, p.ledger.Ticket),
		PriorityClassName: priorityClassOf(p.set),
		ExpectedSeconds:   p.expectedSeconds(wave),
	}
	for i, e := range wave {
		if e.width == 0 {
			continue
		}
		members := p.membersOf(e)
		job := sampleJob(p.set, e, len(p.jobs) > 0)
		pod := batchjob.SamplePod(job)
		set := gang.PodSet(e.Name, pod, intset.Of(members...), intset.Of(p.required(e, members)...))
		gang.AddRules(&set, e.rulesOf(job)...)
		set.Evictable = gang.Evictable(p.set, &corev1.Pod{}) && gang.Evictable(job, pod)
		if why := p.whyDeferred(wave[:i], e); why != "" {
			set.Deferred = true
			p.Waiting = cmp.Or(p.Waiting, tracking.Blocker{Reason: tracking.DependsOn, Message: why})
		}
		spec.PodSets = append(spec.PodSets, set)
		spec.Anchors = p.anchored(spec.Anchors, e, set.Topology)
	}
	return spec
}

// anchored adds the nodes of an entry's pods that run outside the gang, so that its other pods keep to their domain.
func (p *pass) anchored(anchors []v1alpha1.Anchor, e entry, rules []v1alpha1.TopologyRule) []v1alpha1.Anchor {
	for index, c := range p.childrenOf(e) {
		for _, pod := range c.Outside {
			anchors = topology.Anchored(anchors, rules, index*e.width+pod.Index%e.width, pod.Node)
		}
	}
	return anchors
}

// rulesOf returns the topology of a Job's own fields, which gives each Job of the entry a domain for itself.
func (e entry) rulesOf(job *batchv1.Job) (rules []v1alpha1.TopologyRule) {
	for _, rule := range batchjob.Definition.Job.PodSets(job)[0].Topology {
		rule.Scope += "/" + e.Name
		rule.SliceSize = int32(e.width)
		rules = append(rules, rule)
	}
	return rules
}

// priorityClassOf is that of the first replicated job that names one.
func priorityClassOf(set *jobset.JobSet) (class string) {
	for _, e := range entriesOf(set) {
		class = cmp.Or(class, e.Template.Spec.Template.Spec.PriorityClassName)
	}
	return class
}

// expectedSeconds is 0 unless all Jobs start together, and each has a deadline.
func (p *pass) expectedSeconds(wave []entry) (longest int32) {
	for i, e := range wave {
		deadline := e.Template.Spec.ActiveDeadlineSeconds
		if deadline == nil || len(awaited(p.set, wave[:i], e)) > 0 {
			return 0
		}
		longest = max(longest, gang.Seconds(float64(*deadline)))
	}
	return longest
}

func (p *pass) membersOf(e entry) (members []int) {
	set := cmp.Or(p.Gang.Set(e.Name), &gang.Set{})
	for index, c := range p.childrenOf(e) {
		if !c.exists() || c.Failing {
			// The Job's successor may take over its seats.
			c.Wanted = e.width
		}
		members = append(members, choose(set, index*e.width, e.width, c.Progress)...)
	}
	return members
}

// choose picks members from a Job's run. It takes all that have a pod or that the Job names, and up to the wanted
// number first those that have a seat, and then the lowest.
func choose(set *gang.Set, first, width int, job batchjob.Progress) []int {
	var certain, seated, others []int
	for member := first; member < first+width; member++ {
		_, named := slices.BinarySearch(job.Indexes, member-first)
		switch {
		case named || slices.ContainsFunc(set.Pods[member], stays):
			certain = append(certain, member)
		case set.Seats[member] != "":
			seated = append(seated, member)
		default:
			others = append(others, member)
		}
	}
	return slices.Concat(certain, seated, others)[:min(width, max(job.Wanted, len(certain)))]
}

func stays(pod *corev1.Pod) bool { return tracking.Active(pod) && !gang.Recalled(pod) }

// required is all members until their stage has started, and never more after that.
func (p *pass) required(e entry, members []int) []int {
	set := p.Gang.Set(e.Name)
	if set == nil || !set.Ungated {
		return members
	}
	return set.BestForMinimum(members, 1)[:set.Needed.Common(intset.Of(members...))]
}

// whyDeferred returns "" once an entry's turn has come. In a later round its Jobs exist already, so it is the gang
// that upholds the order.
func (p *pass) whyDeferred(earlier []entry, e entry) string {
	set := p.Gang.Set(e.Name)
	dependencies := awaited(p.set, earlier, e)
	if len(dependencies) == 0 || (set != nil && (set.Ungated || len(set.Pods) > 0)) {
		return ""
	}
	for _, d := range dependencies {
		lags := func(c child) bool { return !c.Complete && (d.Status == jobset.DependencyComplete || !c.Ready) }
		if slices.ContainsFunc(p.childrenOf(earlier[positionOf(earlier, d.Name)]), lags) {
			return fmt.Sprintf("the Jobs of %s wait until those of %s are %s", e.Name, d.Name, d.Status)
		}
	}
	mayRun := func(c child) bool { return c.exists() && !ptr.Deref(c.job.Spec.Suspend, false) }
	if !slices.ContainsFunc(p.childrenOf(e), mayRun) {
		return "JobSet's controller has yet to start the Jobs of " + e.Name
	}
	return ""
}
