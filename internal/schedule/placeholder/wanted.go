package placeholder

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/topology"
)

// maxPadding bounds the placeholders that stand for the sums of a PodGroup.
const maxPadding = 1000

// sumsPatience is enough for a driver to pull its image and make its executors.
const sumsPatience = 5 * time.Minute

// lineup is the placeholders that a gang is to have.
type lineup struct {
	*gang.Roster
	pods map[string]*corev1.Pod
	// asked is the room of the members that have one.
	asked fit.Amounts
}

// wantedBy returns a gang's placeholders by name.
func wantedBy(s plan.Snapshot, roster *gang.Roster) map[string]*corev1.Pod {
	l := &lineup{Roster: roster, pods: map[string]*corev1.Pod{}, asked: fit.Amounts{}}
	if !l.Open() {
		return nil
	}
	if stands(l.Status.NodeRequest, s.Now) {
		l.addRequest()
	}
	if l.Status.KeepsNodes {
		l.addIdleSeats(s.View)
	}
	if sumsKeptUntil(l.Gang).After(s.Now) && l.isUnderNoQuota(s.View) {
		l.addPadding(l.HeldSums().Beyond(l.Seated()).Beyond(l.asked))
	}
	return l.pods
}

// addRequest adds only one placeholder while a first node has to show the zone.
func (l *lineup) addRequest() {
	request := l.Status.NodeRequest
	// An affinity among the placeholders would not do, since Karpenter then often buys in several zones.
	scouts := request.OneZone && request.Zone == ""
	for _, set := range l.Sets {
		if scouts && !topology.AnyRequired(set.Topology) {
			continue
		}
		usual := l.asking(set, set.TemplatePod())
		size := set.SeatSize()
		for _, member := range set.Unseated(gang.Members(request.Members[set.Name])) {
			if !set.Wanted.Has(member) {
				continue
			}
			model := usual
			if pod := set.PodOf(member); pod != nil && tracking.Gated(pod) {
				model = l.asking(set, pod)
			}
			l.add(model, gang.Seat{Set: set.Name, Member: member})
			if scouts {
				return
			}
			l.asked.Add(size, 1)
		}
	}
	if l.Status.PlacedAt == nil && len(l.pods) > 0 {
		l.addPadding(gang.SumsOf(l.Gang).Beyond(l.asked))
	}
}

// addPadding stands for the pods of a PodGroup that only its sums tell of. None is larger than the group's largest.
func (l *lineup) addPadding(rest fit.Amounts) {
	delete(rest, corev1.ResourcePods)
	if len(rest) == 0 || len(l.Sets) == 0 {
		return
	}
	var largest fit.Amounts
	for _, set := range l.Sets {
		largest = fit.Max(largest, set.SeatSize())
	}
	count := int64(1)
	for name, amount := range rest {
		if largest[name] > 0 {
			count = max(count, ceilingOf(amount, largest[name]))
		} else if fit.IsDevice(name) {
			count = max(count, amount)
		}
	}
	count = min(count, maxPadding)
	each := fit.Amounts{}
	for name, amount := range rest {
		each[name] = ceilingOf(amount, count)
	}
	model := l.padding(each)
	for member := range int(count) {
		l.add(model, gang.Seat{Set: paddingSet, Member: member})
	}
}

func ceilingOf(amount, divisor int64) int64 { return (amount + divisor - 1) / divisor }

// addIdleSeats keeps the nodes of a later stage, and of one that waits for a volume or another controller's gate.
func (l *lineup) addIdleSeats(view plan.View) {
	// Once a stage has started, the hold may be that of its pods, and a placeholder would stop the next stage for it.
	started := slices.ContainsFunc(l.Sets, func(set *gang.Set) bool { return set.Ungated })
	onHold := gang.OnHold(l.Status) && !started && l.isUnderNoQuota(view)
	for _, set := range l.Sets {
		if set.Ungated || (!set.Deferred && !onHold) {
			continue
		}
		for _, member := range slices.Sorted(maps.Keys(set.Seats)) {
			node := plan.Nodes.Get(view, plan.Key{Name: set.Seats[member]})
			// One whose pod has yet to be made must make way for it.
			awaitsPod := !set.Deferred && set.PodOf(member) == nil
			if node != nil && set.Wanted.Has(member) && !awaitsPod {
				l.add(l.keeping(set, node), gang.Seat{Set: set.Name, Member: member})
			}
		}
	}
}

// isUnderNoQuota is for the placeholders that exist beside real pods, which a quota would count on top of those.
func (l *lineup) isUnderNoQuota(view plan.View) bool {
	return view.Listed(plan.Quotas.Resource) && !view.Any(gang.Quotas.Index, l.Gang.Namespace)
}

// sumsKeptUntil is when a placed PodGroup stops keeping nodes for the pods that it has yet to make, or zero.
func sumsKeptUntil(g *v1alpha1.Gang) time.Time {
	if !g.Status.KeepsNodes || !g.Status.HoldsSums || g.Status.PlacedAt == nil {
		return time.Time{}
	}
	return g.Status.PlacedAt.Add(sumsPatience)
}

func (l *lineup) add(m model, seat gang.Seat) {
	pod := m.podFor(l.Gang, seat)
	l.pods[pod.Name] = pod
}
