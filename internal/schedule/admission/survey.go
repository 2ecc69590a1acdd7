package admission

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/policy"
	"muster.dev/muster/internal/schedule/queues"
)

// A decision reads all gangs, nodes and pods, of which few have changed since the last. So the view keeps them parsed.
var (
	allGangs = plan.Deriving(plan.Gangs.IndexBy(func(*v1alpha1.Gang) []string { return []string{all} }), parseGang)
	allNodes = plan.Deriving(plan.Nodes.IndexBy(func(*corev1.Node) []string { return []string{all} }), fit.NewNode)
	// podsWithRoom files each pod under its node too. It keeps the pods that have none apart.
	podsWithRoom = plan.Deriving(plan.Pods.IndexBy(func(pod *corev1.Pod) []string {
		switch node := roomOf(pod); {
		case !gang.Live(pod):
			return nil
		case node != "":
			return []string{all, node}
		case gang.Enrolled(pod):
			return []string{unpinned}
		case gang.IsPlaceholder(pod):
			return []string{placeholders}
		default:
			return []string{unscheduled}
		}
	}), parsePod)
)

// These are no valid names of nodes.
const (
	unscheduled  = "(none)"
	unpinned     = "(gated)"
	placeholders = "(placeholders)"
)

// roomOf returns the node on which a pod has room, or "". The scheduler keeps room for a pod that it has nominated.
func roomOf(pod *corev1.Pod) string {
	if node := gang.NodeOf(pod); node != "" || gang.Enrolled(pod) || gang.IsPlaceholder(pod) {
		return node
	}
	return pod.Status.NominatedNodeName
}

type parsedPod struct {
	policy.Pod
	gang      plan.Key
	seat      gang.Seat
	nominated bool
	shielded  bool
}

// dueTime is the end of a pod's grace period, or when it was told of its eviction, or zero.
func dueTime(pod *corev1.Pod) time.Time {
	if pod.DeletionTimestamp != nil {
		return pod.DeletionTimestamp.Time
	}
	if gang.Marked(pod) {
		return tracking.Condition(pod, corev1.DisruptionTarget).LastTransitionTime.Time
	}
	return time.Time{}
}

func parsePod(pod *corev1.Pod) *parsedPod {
	_, seat := gang.SeatOf(pod)
	leaving := pod.DeletionTimestamp != nil || (gang.Enrolled(pod) && gang.Recalled(pod))
	return &parsedPod{
		Pod:       policy.Pod{Shape: fit.ShapeOf(pod), Node: roomOf(pod), Leaving: leaving, Due: dueTime(pod)},
		gang:      gang.KeyOf(pod),
		seat:      seat,
		nominated: gang.NodeOf(pod) == "",
		shielded:  gang.Enrolled(pod) && !leaving && gang.Shielded(pod),
	}
}

// survey turns the view into the policy's input.
func survey(s plan.Snapshot, gangs []*parsedGang, f fencing) policy.Input {
	in := policy.Input{
		Now:     s.Now,
		Nodes:   allNodes.Derived(s.View, all),
		Catalog: s.View,
		Queues:  queues.NewTree(plan.Queues.All(s.View)),
		Quotas:  map[string][]*corev1.ResourceQuota{},
		Gangs:   make([]policy.Gang, len(gangs)),
	}
	// Without the list, a quota shows when a create is refused, and the gang is taken back whole.
	if s.View.Listed(plan.Quotas.Resource) {
		for _, quota := range plan.Quotas.All(s.View) {
			in.Quotas[quota.Namespace] = append(in.Quotas[quota.Namespace], quota)
		}
	}
	if len(in.Quotas) > 0 {
		in.Unscheduled = podsWithRoom.Find(s.View, unscheduled)
		leaveOutPlaceholders(s.View, in.Quotas, gangs)
	}
	pods := podsWithRoom.Derived(s.View, all)
	podsByGang := map[plan.Key][]*parsedPod{}
	for _, pod := range pods {
		if pod.gang.Name != "" {
			podsByGang[pod.gang] = append(podsByGang[pod.gang], pod)
		}
	}
	classes := plan.PriorityClasses.All(s.View)
	priorities := PrioritiesOf(classes)
	meek := neverEvicting(classes)
	for i, g := range gangs {
		in.Gangs[i] = g.input(priorities, podsByGang[g.request.Key])
		dependsOnPods := g.dependsOnPods || len(in.Quotas[g.Namespace]) > 0
		if dependsOnPods && (g.dependsOnGuests || s.View.Any(gang.LivePods.Index, g.podsKey)) {
			roster := gang.RosterOf(s.View, g.Gang)
			in.Gangs[i].Request = requestOf(roster)
			if g.short {
				in.Gangs[i].Pods = g.withRealPods(roster).room(podsByGang[g.request.Key])
			}
		}
		in.Gangs[i].Request = besideShields(in.Gangs[i].Request, podsByGang[g.request.Key])
		if cause := forbids(s.View, in.Queues.Find(g.Spec.Queue), g); cause.Reason != "" {
			in.Gangs[i].Obstacle = cause
		}
		in.Gangs[i].NeverEvicts = g.Spec.NeverEvicts || meek[g.Spec.PriorityClassName]
		in.Gangs[i].Superseded = gang.EvictedWhole(g.Status) && hasSuccessor(s.View, g.Gang)
		in.Gangs[i].Storage = f.storage[i]
		in.Gangs[i].Unwritable = f.unwritable[i]
		in.Gangs[i].ObstacleOutdated = g.refusedUnderOther(in.Quotas[g.Namespace])
		delete(podsByGang, g.request.Key)
	}
	for _, pod := range pods {
		switch {
		case pod.nominated:
			in.Nominated = append(in.Nominated, pod.Pod)
		case pod.gang.Name == "":
			in.Foreign = append(in.Foreign, pod.Pod)
		case podsByGang[pod.gang] != nil:
			in.Foreign = append(in.Foreign, pod.withoutGang(s.View))
		}
	}
	countDevices(s.View, gangs, &in)
	for i, g := range gangs {
		in.Gangs[i].Classless = g.classless(in.Gangs[i].Pods)
	}
	return in
}

// withoutGang knows that a job stops the pods that it holds of a Gang which it has deleted.
func (p *parsedPod) withoutGang(view plan.View) policy.Pod {
	pod := p.Pod
	job := gang.JobOf(pod.Shape.Pod)
	if job == "" || !tracking.Held(pod.Shape.Pod) || tracking.InPodGroup(pod.Shape.Pod) {
		return pod
	}
	pod.Leaving = true
	if successors := gangsByJob.Find(view, string(job)); pod.Due.IsZero() && len(successors) > 0 {
		pod.Due = successors[0].CreationTimestamp.Time
	}
	return pod
}

// forbids takes a queue that may be nil.
func forbids(view plan.View, q *queues.Queue, g *parsedGang) policy.Cause {
	if !g.short || q == nil || q.Namespaces == nil {
		return policy.Cause{}
	}
	namespace := plan.Namespaces.Get(view, plan.Key{Name: g.Namespace})
	if namespace != nil && q.Namespaces.Matches(labels.Set(namespace.Labels)) {
		return policy.Cause{}
	}
	message := "is in the queue " + q.Name + ", which is only for namespaces with " + q.Namespaces.String()
	return policy.Cause{Reason: tracking.QueueForbidden, Message: message}
}

// gangsByJob files each Gang under the UID of its job.
var gangsByJob = plan.Gangs.IndexBy(func(g *v1alpha1.Gang) []string { return []string{jobUID(g)} })

func jobUID(g *v1alpha1.Gang) string {
	if job := metav1.GetControllerOfNoCopy(g); job != nil {
		return string(job.UID)
	}
	return string(g.UID)
}

func hasSuccessor(view plan.View, g *v1alpha1.Gang) bool {
	return slices.ContainsFunc(gangsByJob.Find(view, jobUID(g)), func(other *v1alpha1.Gang) bool {
		return other.DeletionTimestamp == nil && other.Status.State != v1alpha1.GangTakenBack
	})
}

// Sharing is how the queues stand.
type Sharing = policy.Sharing

// SharingOf needs a view that has Admission's watches.
func SharingOf(view plan.View, now time.Time) Sharing {
	gangs := allGangs.Derived(view, all)
	return policy.SharingOf(survey(plan.Snapshot{View: view, Now: now}, gangs, allStored(gangs)))
}

func (g *parsedGang) input(priorities Priorities, pods []*parsedPod) policy.Gang {
	in := policy.Gang{Request: g.request, Obstacle: g.obstacle, Pods: g.room(pods)}
	class := g.Spec.PriorityClassName
	priority, exists := priorities[class]
	in.Priority = priority
	if !exists {
		message := "needs the PriorityClass " + class + ", which does not exist"
		in.Obstacle = policy.Cause{Reason: tracking.NoPriorityClass, Message: message}
	}
	return in
}

func (g *parsedGang) refusedUnderOther(quotas []*corev1.ResourceQuota) bool {
	if g.obstacle.Reason != tracking.Quota {
		return false
	}
	versions := gang.VersionsOf(quotas)
	return slices.ContainsFunc(g.Spec.PodSets, func(set v1alpha1.PodSet) bool {
		return set.RefusedUnder != "" && set.RefusedUnder != versions
	})
}

// withRealPods lets each gated pod stand for its seat. The gang controller judges a node by those pods, whose claims
// can count against a limit that the template's do not. It would give up every seat that was found by the template.
func (g *parsedGang) withRealPods(roster *gang.Roster) *parsedGang {
	exact := *g
	exact.seats = slices.Clone(g.seats)
	for seat, i := range g.seatIndex {
		if pod := roster.Set(seat.Set).PodOf(seat.Member); pod != nil && tracking.Gated(pod) {
			exact.seats[i].Shape = fit.NewShape(pod, g.seats[i].Shape.Needs)
		}
	}
	return &exact
}

// room is the gang's pods, and its seats that have none. A pod on its seat counts in the seat's place.
func (g *parsedGang) room(pods []*parsedPod) []policy.Seat {
	if len(pods) == 0 {
		return g.seats
	}
	room := make([]policy.Seat, 0, max(len(pods), len(g.seats)))
	occupied := make([]bool, len(g.seats))
	for _, pod := range pods {
		seat := policy.Seat{Set: pod.seat.Set, Member: pod.seat.Member, Pod: pod.Pod}
		belongs := gang.Belongs(pod.Shape.Pod, g.Gang) && !g.leavesPodsBe()
		i, seated := g.seatIndex[pod.seat]
		if seated && belongs && g.seats[i].Node == pod.Node {
			occupied[i] = true
			// The seat outlasts a pod that is only being replaced.
			seat.Leaving = g.seats[i].Leaving
		}
		seat.Leaving = seat.Leaving || (belongs && g.request.Ending)
		if seat.Due.IsZero() {
			seat.Due = g.evictedAt()
		}
		room = append(room, seat)
	}
	for i, seat := range g.seats {
		if !occupied[i] {
			room = append(room, seat)
		}
	}
	return room
}
