package audit

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

// autoscaling checks what gangs ask of node autoscalers. It must observe a write after gangs has.
type autoscaling struct {
	*gangs
	// placeholders are those that exist and are not being deleted.
	placeholders map[types.UID]*podLife
	removing     map[string]*revisions[bool]
}

func newAutoscaling(g *gangs) *autoscaling {
	return &autoscaling{gangs: g, placeholders: map[types.UID]*podLife{}, removing: map[string]*revisions[bool]{}}
}

// standsFor returns the member whose placeholder a pod is. The gang's name is "" for any other pod.
func standsFor(pod *corev1.Pod) (at gangSeat) {
	parts := strings.Split(pod.Annotations["muster.dev/placeholder-for"], "/")
	if len(parts) == 3 && pod.Annotations["muster.dev/seat"] == "" {
		at.gang = plan.Key{Namespace: pod.Namespace, Name: parts[0]}
		at.set = parts[1]
		at.member, _ = strconv.Atoi(parts[2])
	}
	return at
}

func asks(status v1alpha1.GangStatus) bool {
	return status.NodeRequest != nil && len(status.NodeRequest.Members) > 0
}

func beingRemoved(node *corev1.Node) bool {
	return node.DeletionTimestamp != nil || slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == "karpenter.sh/disrupted" || taint.Key == "ToBeDeletedByClusterAutoscaler"
	})
}

func (a *autoscaling) observe(w *Write) {
	switch obj := w.Object.(type) {
	case *corev1.Node:
		if a.removing[obj.Name] == nil {
			a.removing[obj.Name] = &revisions[bool]{}
		}
		a.removing[obj.Name].replace(beingRemoved(obj), w.At, same)
	case *v1alpha1.Gang:
		if gang := a.current[plan.KeyOf(obj)]; gang != nil && w.Change == Modified {
			a.checkRequest(gang)
			a.checkSeats(gang)
		}
	case *corev1.Pod:
		a.observePlaceholder(w, obj)
		if pod := a.pods[obj.UID]; pod.pin == w && w.Change == Modified {
			a.checkPin(pod)
		}
	}
}

func (a *autoscaling) observePlaceholder(w *Write, obj *corev1.Pod) {
	if standsFor(obj).gang.Name == "" {
		return
	}
	pod := &a.pods[obj.UID].podLife
	a.placeholders[obj.UID] = pod
	if pod.deleted() {
		delete(a.placeholders, obj.UID)
	}
	if name := obj.Spec.SchedulerName; w.Change == Added && (name == "" || name == corev1.DefaultSchedulerName) {
		a.about(w)(NoSurplusPod, "the placeholder %s was given to the scheduler", obj.Name)
	}
}

// askedFor is the least that the members of a gang's request need.
func (l *gangLife) askedFor() quantities {
	total := quantities{}
	if !asks(l.Status) {
		return total
	}
	for _, set := range l.Spec.PodSets {
		for range members(l.Status.NodeRequest.Members[set.Name]) {
			total.add(requestsOf(&corev1.Pod{Spec: set.Template.Spec}))
		}
	}
	return total
}

// checkRequest checks the write that makes a request.
func (a *autoscaling) checkRequest(gang *gangLife) {
	if !asks(gang.Status) || asks(gang.before) {
		return
	}
	report := a.about(gang.last)
	queue := gang.Spec.Queue
	autoscales := func(t queueTree) bool {
		value, _ := t.inherited(queue, "muster.dev/autoscale")
		allowed, _ := strconv.ParseBool(value)
		return allowed
	}
	if !a.inAnyTree(gang.last, autoscales) {
		report(WholeGangs, "gang %s asks for nodes in the queue %s, which does not autoscale", gang.Name, queue)
	}
	earlier := gang.before.NodeRequest
	if earlier != nil && earlier.RetryAt != nil && gang.last.At.Before(earlier.RetryAt.Time) {
		report(ItSettles, "gang %s asks for nodes again before its back-off has ended", gang.Name)
	}
	// The pods of a deleted Gang pass to its successor.
	startsFromNothing := gang.Status.PlacedAt == nil && len(a.ungated[plan.KeyOf(gang)]) == 0
	for _, set := range gang.Spec.PodSets {
		asked := gang.Status.NodeRequest.Members[set.Name]
		lacking := func(member int) bool { return !listHas(asked, member) }
		if startsFromNothing && slices.ContainsFunc(members(set.Required), lacking) {
			report(WholeGangs, "gang %s asks for the nodes of only a part of its minimum", gang.Name)
		}
	}
	used := a.seated()
	used.add(queue, gang.askedFor().beyond(gang.sums()))
	if over := a.overCapability(gang.last, queue, used, gang.askedFor()); over.queue != "" {
		report(WholeGangs, "gang %s asks for more %s than the queue %s may use", gang.Name, over.resource, over.queue)
	}
}

func (a *autoscaling) checkSeats(gang *gangLife) {
	given := map[string]bool{}
	for s, node := range gang.seats {
		if gang.placements[s] == gang.last {
			given[node] = true
		}
	}
	for _, node := range slices.Sorted(maps.Keys(given)) {
		if states := a.removing[node]; states != nil && !slices.Contains(states.since(a.horizon(gang.last)), false) {
			a.about(gang.last)(WholeGangs, "gang %s got room on node %s, which is being removed", gang.Name, node)
		}
	}
}

func (a *autoscaling) checkPin(pod *gangPod) {
	key, s := seatOf(pod.Pod)
	for _, uid := range slices.Sorted(maps.Keys(a.placeholders)) {
		twin := a.placeholders[uid]
		if standsFor(twin.Pod) == (gangSeat{gang: key, seat: s}) && !a.unseenBy(pod.last, twin.first) {
			a.about(twin.last, pod.last)(NoSurplusPod, "pod %s was ungated beside its placeholder", pod.Name)
		}
	}
}

func (a *autoscaling) settled(now time.Time) {
	shown := map[gangSeat]bool{}
	for _, uid := range slices.Sorted(maps.Keys(a.placeholders)) {
		pod := a.placeholders[uid]
		at := standsFor(pod.Pod)
		shown[at] = slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
		})
		if gang := a.current[at.gang]; gang == nil || !gang.needsPlaceholder(at.seat, now) {
			a.about(pod.last)(ItSettles, "the placeholder %s stays, and its gang does not need it", pod.Name)
		}
	}
	used := a.seated()
	for _, gang := range a.inOrder() {
		if asks(gang.Status) {
			a.checkStanding(gang, shown, now)
			used.add(gang.Spec.Queue, gang.askedFor().beyond(gang.sums()))
			a.checkAllAsked(gang, used)
		}
	}
}

// awaitsReplacementNode is true for a gang that has started, and has a request that stands for a part of its minimum.
func (l *gangLife) awaitsReplacementNode(now time.Time) bool {
	if !asks(l.Status) || l.Status.NodeRequest.Until.Time.Before(now) {
		return false
	}
	started := false
	asked := false
	for _, set := range l.Spec.PodSets {
		started = started || l.status(set.Name).Released
		isAskedFor := func(member int) bool { return listHas(l.Status.NodeRequest.Members[set.Name], member) }
		asked = asked || slices.ContainsFunc(members(set.Required), isAskedFor)
	}
	return started && asked
}

func (l *gangLife) needsPlaceholder(s seat, now time.Time) bool {
	if placedAt := l.Status.PlacedAt; s.set == "(sums)" && placedAt != nil {
		return l.Status.KeepsNodes && l.Status.HoldsSums && !now.After(placedAt.Add(5*time.Minute))
	}
	if l.seats[s] != "" {
		return l.Status.KeepsNodes && !l.status(s.set).Released
	}
	return asks(l.Status) && (s.set == "(sums)" || listHas(l.Status.NodeRequest.Members[s.set], s.member))
}

func (a *autoscaling) checkStanding(gang *gangLife, shown map[gangSeat]bool, now time.Time) {
	report := a.about(gang.last)
	request := gang.Status.NodeRequest
	if request.Until.Time.Before(now) {
		report(ItSettles, "gang %s goes on asking for nodes after its deadline", gang.Name)
		return
	}
	asked := 0
	told := 0
	for set, list := range request.Members {
		for _, member := range members(list) {
			asked++
			if shown[gangSeat{gang: plan.KeyOf(gang), seat: seat{set: set, member: member}}] {
				told++
			}
		}
	}
	// One node is to show the zone of the rest.
	if request.OneZone && request.Zone == "" {
		asked = 1
	}
	if told < asked && request.Report == "" {
		report(ItSaysWhy, "gang %s waits for nodes, of which no autoscaler has been told", gang.Name)
	}
}

// checkAllAsked takes the use of the queues with the requests of this gang and those before it.
func (a *autoscaling) checkAllAsked(gang *gangLife, used usage) {
	if over := a.trees.current().excess(gang.Spec.Queue, used, gang.askedFor()); over.queue != "" {
		report := a.about(gang.last)
		report(
			WholeGangs,
			"the gangs of the queue %s go on asking for more %s than it may use",
			over.queue,
			over.resource,
		)
	}
}
