package placeholder

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

// maxPadding bounds the placeholders that stand for the sums of a PodGroup.
const maxPadding = 1000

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
	return l.pods
}

func (l *lineup) addRequest() {
	request := l.Status.NodeRequest
	for _, set := range l.Sets {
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
	if len(rest) == 0 {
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
	// Pods that are on hold exist, and a quota would count their placeholders on top.
	unlimited := view.Listed(plan.Quotas.Resource) && !view.Any(gang.Quotas.Index, l.Gang.Namespace)
	onHold := gang.OnHold(l.Status) && unlimited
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

func (l *lineup) add(m model, seat gang.Seat) {
	pod := m.podFor(l.Gang, seat)
	l.pods[pod.Name] = pod
}
