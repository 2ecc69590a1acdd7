package batchjob

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/topology"
)

// topologyRules returns those of the Job's own fields.
func (r request) topologyRules() (rules []v1alpha1.TopologyRule) {
	constraints := r.scheduling().SchedulingConstraints
	if constraints == nil {
		return nil
	}
	for _, constraint := range constraints.Topology {
		scope := topology.WholeJob + "/" + constraint.Key
		rules = append(rules, v1alpha1.TopologyRule{Scope: scope, Required: true, Label: constraint.Key})
	}
	return rules
}

// TopologyField returns the first field or annotation of a Job that asks for a topology, or "".
func TopologyField(job *batchv1.Job) string { return request{job: job}.topologyField() }

func (r request) topologyField() string {
	if len(r.topologyRules()) > 0 {
		return "spec.scheduling.schedulingConstraints.topology"
	}
	for _, key := range topology.AnnotationKeys {
		if r.job.Spec.Template.Annotations[key] != "" {
			return "spec.template.metadata.annotations." + key
		}
	}
	return ""
}

// placesIndexes is true where each index has a place on the network, to which its next pod must return.
// That takes a Job whose indexes all run at once.
func (p *pass) placesIndexes() bool {
	allAtOnce := p.spec.indexed() && p.spec.completions() <= min(p.spec.parallelism(), gang.MaxSize)
	return allAtOnce && p.request.topologyField() != ""
}

func (p *pass) membersAreIndexes() bool {
	if !p.placesIndexes() || !p.queued() {
		return false
	}
	// Pods that were seated before the Job was like that keep their seats.
	return !slices.ContainsFunc(p.members, func(m *member) bool {
		name, seat := gang.SeatOf(m.pod)
		return name != "" && p.running(m) && !p.Gang.Recalls(m.pod) && seat.Member != m.index
	})
}

// unfinishedIndexes leaves out those whose pod runs outside the gang.
func (p *pass) unfinishedIndexes() (indexes []int) {
	outside := map[int]bool{}
	for _, m := range p.members {
		outside[m.index] = outside[m.index] || (p.running(m) && !gang.Enrolled(m.pod))
	}
	for index := range p.completed.Union(p.failed).Missing(p.spec.completions()) {
		if !outside[index] {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

// lacksSeat reports whether an index has to wait for its own seat, whichever others are vacant.
func (p *pass) lacksSeat(index int) bool {
	_, vacant := slices.BinarySearch(p.vacant, index)
	return p.seatsByIndex && !vacant
}

// takeSeat returns the member that the next pod of an index is to be.
func (p *pass) takeSeat(index int) int {
	place := 0
	if p.seatsByIndex {
		place, _ = slices.BinarySearch(p.vacant, index)
	}
	member := p.vacant[place]
	p.vacant = slices.Delete(p.vacant, place, place+1)
	return member
}

func (p *pass) anchors(rules []v1alpha1.TopologyRule) (anchors []v1alpha1.Anchor) {
	for _, m := range p.members {
		if !gang.Enrolled(m.pod) && tracking.Active(m.pod) {
			anchors = topology.Anchored(anchors, rules, max(0, m.index), m.pod.Spec.NodeName)
		}
	}
	return anchors
}
