package podgroup

import (
	"cmp"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/topology"
)

// rankLabels are those in which operators number the pods of a task.
var rankLabels = []string{
	"training.kubeflow.org/replica-index",
	batchv1.JobCompletionIndexAnnotation,
	"leaderworkerset.sigs.k8s.io/worker-index",
	"apps.kubernetes.io/pod-index",
	volcano.TaskIndex,
}

// rank returns the pod's number in its task, if it has one.
func (g *guest) rank() (rank int, ranked bool) {
	for _, key := range rankLabels {
		if rank, err := strconv.Atoi(g.Labels[key]); err == nil && rank >= 0 && rank < gang.MaxSize {
			return rank, true
		}
	}
	return 0, false
}

// annotatedTopology is empty for a pod that has none of Kueue's annotations.
func (g *guest) annotatedTopology() (values string) {
	for _, key := range topology.AnnotationKeys {
		if value, set := g.Annotations[key]; set {
			values += key + "=" + value + ","
		}
	}
	return values
}

// keepClose gives a set the rules of one of its pods.
func (p *pass) keepClose(set *v1alpha1.PodSet, pod *guest) {
	// Pods that name no task are told apart by what they ask for.
	gang.Annotate(set, cmp.Or(pod.taskName(), digest(pod.annotatedTopology())), pod.Annotations)
	var rules []v1alpha1.TopologyRule
	add := func(scope string, field *scheduling.NetworkTopologySpec) {
		if field != nil {
			soft := field.Mode == scheduling.SoftNetworkTopologyMode
			rules = append(rules, topology.OfTiers(scope, soft, field.HighestTierAllowed, field.HighestTierName))
		}
	}
	add(topology.WholeJob, p.group.Spec.NetworkTopology)
	if of := p.minimum.of[pod]; of.hasTopology() {
		add("subgroup/"+of.name(), of.policy.topology)
	}
	gang.AddRules(set, rules...)
}

func (s subgroup) hasTopology() bool { return s.policy != nil && s.policy.topology != nil }

// anchors are the nodes of the pods that run outside the gang.
func (p *pass) anchors() (anchors []v1alpha1.Anchor) {
	for _, pod := range p.outside {
		var set v1alpha1.PodSet
		p.keepClose(&set, pod)
		rank, _ := pod.rank()
		anchors = topology.Anchored(anchors, set.Topology, rank, gang.NodeOf(pod.Pod))
	}
	return anchors
}

// wantedNumber returns a pod's rank, if that decides which slice the pod is in.
func (l *lineup) wantedNumber(m *member) (number int, wanted bool) {
	isSliced := func(rule v1alpha1.TopologyRule) bool { return rule.SliceSize > 0 }
	if !slices.ContainsFunc(l.sets[m.Set].Topology, isSliced) {
		return 0, false
	}
	return m.pod.rank()
}

// byRank keeps the order of the members that have no topology.
func (l *lineup) byRank(a, b *member) int {
	rankOf := func(m *member) int {
		if len(l.sets[m.Set].Topology) == 0 {
			return 0
		}
		rank, _ := m.pod.rank()
		return rank
	}
	return cmp.Compare(rankOf(a), rankOf(b))
}

// withoutEarlyReplacements lets a pod wait while the seat of its rank is on its way to being free. Under another
// number it would be in another slice.
func (p *pass) withoutEarlyReplacements(l *lineup, newcomers []*member) []*member {
	holders := map[gang.Seat]*member{}
	for _, m := range l.members {
		holders[m.Seat] = m
	}
	return slices.DeleteFunc(newcomers, func(m *member) bool {
		rank, wanted := l.wantedNumber(m)
		seat := gang.Seat{Set: m.Set, Member: rank}
		holder := holders[seat]
		dropped := holder == nil && p.hasSeat(seat)
		early := wanted && (dropped || (holder != nil && holder.pod != nil && !holder.active()))
		if early {
			p.leaveOut(tracking.PodTerminating, "pod "+m.pod.Name+" waits until the earlier pod of its rank is gone")
		}
		return early
	})
}
