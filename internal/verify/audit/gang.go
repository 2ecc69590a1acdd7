package audit

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

// gangs checks promise 5, for jobs of any kind.
type gangs struct {
	*findings
	current map[plan.Key]*gangLife
	// pods are all of any owner, and live those that exist and have not ended.
	pods, live map[types.UID]*gangPod
	bySeat     map[gangSeat][]*gangPod
	// ungated has the pods by the key of their Gang, since they pass to a Gang that replaces a deleted one.
	ungated map[plan.Key][]*gangPod

	// claiming are the current gangs that have a claim.
	claiming map[plan.Key]*gangLife
	// takenBack has the write that took each gang back, also once it is gone.
	takenBack map[plan.Key]*Write

	nodes                  map[string]*corev1.Node
	allocatable            limits
	nodeLabels, namespaces labelled
	trees                  revisions[queueTree]
	// arrivals has the last write that brought a foreign pod to each node.
	arrivals map[string]*Write
	// nodeChanges has the last write that changed which pods each node takes.
	nodeChanges map[string]*Write
	// roomChange is the last write that changed what the nodes have for gangs, and useFell the last that took seats, a
	// claim or a pod from a gang.
	roomChange, useFell *Write
	storage             storage
	network             *network
	devices             *devices
}

type gangLife struct {
	*v1alpha1.Gang
	// specified is the write of the current spec, and start the first that let pods be ungated. start and deletion
	// may be nil.
	first, last, specified, start, deletion *Write
	// before is the status before the last write.
	before v1alpha1.GangStatus
	terms  *revisions[gangTerms]
	// seats has each member's node, and placements the write that gave it.
	seats      map[seat]string
	placements map[seat]*Write
	// everSeated has the guests that have had a seat.
	everSeated map[types.UID]bool
}

type seat struct {
	set    string
	member int
}

type gangPod struct {
	podLife
	// stopped is the first write that showed it ended or deleted.
	stopped *Write
	// bound is the first write that showed it on a node, and shielded that since which it may not be evicted.
	bound, shielded *Write
	// pin is the first write that showed it with a seat and no gate.
	pin *Write
	// eviction is the write of its Gang that evicted it, and mark the first that showed Muster's DisruptionTarget.
	eviction, mark                *Write
	stoppedAsVictim, endedUnaware bool
	// givenUp is set if its job had sent the delete of its Gang before it could know of the eviction.
	givenUp bool

	// The other fields are set once it is ungated.
	placement *Write
	pinnedAt  time.Time
	// waitEnded is the first write that showed it bound or stopped.
	waitEnded                     *Write
	unschedulable, schedulerError bool
}

func newGangs(f *findings) *gangs {
	return &gangs{
		findings:    f,
		current:     map[plan.Key]*gangLife{},
		pods:        map[types.UID]*gangPod{},
		live:        map[types.UID]*gangPod{},
		bySeat:      map[gangSeat][]*gangPod{},
		ungated:     map[plan.Key][]*gangPod{},
		nodes:       map[string]*corev1.Node{},
		allocatable: limits{},
		nodeLabels:  labelled{},
		namespaces:  labelled{},
		trees:       startingAt(queueTree{}),
		claiming:    map[plan.Key]*gangLife{},
		takenBack:   map[plan.Key]*Write{},
		arrivals:    map[string]*Write{},
		nodeChanges: map[string]*Write{},
		storage:     newStorage(),
		network:     newNetwork(),
		devices:     newDevices(),
	}
}

const gangGate = "muster.dev/gang"

func gated(pod *corev1.Pod) bool {
	return slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: gangGate})
}

func seatOf(pod *corev1.Pod) (gang plan.Key, s seat) {
	if isGuest(pod) && gated(pod) {
		return gang, s
	}
	if parts := strings.Split(pod.Annotations["muster.dev/seat"], "/"); len(parts) == 3 {
		s.member, _ = strconv.Atoi(parts[2])
		gang = plan.Key{Namespace: pod.Namespace, Name: parts[0]}
		s.set = parts[1]
	}
	return gang, s
}

// pinnedNode is the one node that every term of a pod's affinity names last, or "".
func pinnedNode(pod *corev1.Pod) (node string) {
	a := pod.Spec.Affinity
	if gated(pod) || a == nil || a.NodeAffinity == nil ||
		a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return ""
	}
	for _, term := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		if len(term.MatchFields)+len(term.MatchExpressions) == 0 {
			continue
		}
		if len(term.MatchFields) == 0 {
			return ""
		}
		named := strings.Join(term.MatchFields[len(term.MatchFields)-1].Values, ",")
		if node != "" && node != named {
			return ""
		}
		node = named
	}
	return node
}

func members(list string) []int { return slices.Sorted(maps.Keys(parseIndexes(list, maxIndexes))) }

func (g *gangs) observe(w *Write) {
	g.storage.observe(w)
	g.network.observe(w)
	g.devices.observe(w)
	switch obj := w.Object.(type) {
	case *corev1.Node:
		g.observeNode(w, obj)
	case *corev1.Namespace:
		g.namespaces.observe(w)
	case *scheduling.Queue:
		g.observeQueue(w, obj)
	case *v1alpha1.Gang:
		g.observeGang(w, obj)
	case *corev1.Pod:
		g.observePod(w, obj)
	}
}

func (g *gangs) observePod(w *Write, obj *corev1.Pod) {
	key, s := seatOf(obj)
	foreign := key.Name == ""
	pod := g.pods[obj.UID]
	if pod == nil {
		pod = &gangPod{}
		g.pods[obj.UID] = pod
	}
	before := pod.Pod
	// A guest names its seat only from its pin on.
	if at := (gangSeat{gang: key, seat: s}); !foreign && (before == nil || (isGuest(obj) && gated(before))) {
		g.bySeat[at] = append(g.bySeat[at], pod)
	}
	pod.advance(w)
	if pod.stopped == nil && !pod.active() {
		pod.stopped = w
	}
	if pod.bound == nil && obj.Spec.NodeName != "" {
		pod.bound = w
	}
	if pod.ended() && g.live[obj.UID] != nil {
		pod.endedUnaware = obj.Status.ObservedGeneration != 0 && obj.Status.ObservedGeneration < obj.Generation
	}
	if pod.ended() || pod.gone() || pod.stopped == w {
		g.noteDeparture(pod, g.current[key] == nil)
	}
	if pod.ended() || pod.gone() {
		delete(g.live, obj.UID)
	} else {
		g.live[obj.UID] = pod
	}
	if foreign {
		if node := claimedNode(obj); node != "" && (before == nil || claimedNode(before) != node) {
			g.arrivals[node] = w
		}
		return
	}
	if pod.pin == nil && !gated(obj) {
		pod.pin = w
	}
	if !gated(obj) && (w.Change == Added || (before != nil && gated(before))) {
		g.checkUngate(pod)
	}
	if pod.placement != nil {
		pod.noteScheduling()
	}
}

func (g *gangs) noteDeparture(pod *gangPod, withoutGang bool) {
	switch {
	case g.live[pod.UID] == nil:
		return
	case withoutGang:
		g.roomChange = pod.last
	default:
		g.useFell = pod.last
	}
}

func (g *gangs) checkUngate(pod *gangPod) {
	key, s := seatOf(pod.Pod)
	gang := g.current[key]
	if gang == nil {
		g.about(pod.last)(WholeGangs, "pod %s was ungated, and has no gang", pod.Name)
		return
	}
	report := g.about(gang.last, pod.last)
	switch node := pinnedNode(pod.Pod); {
	case !gang.status(s.set).Released:
		report(WholeGangs, "pod %s was ungated before its stage was complete", pod.Name)
	case gang.seats[s] == "" || gang.seats[s] != node:
		report(WholeGangs, "pod %s was pinned to %q, and its room is on %q", pod.Name, node, gang.seats[s])
	default:
		g.noteUngate(pod, key, gang.placements[s])
	}
}

func (l *gangLife) status(set string) v1alpha1.PodSetStatus {
	for _, status := range l.Status.PodSets {
		if status.Name == set {
			return status
		}
	}
	return v1alpha1.PodSetStatus{}
}

func (l *gangLife) seatSize(s seat) quantities { return quantitiesOf(l.status(s.set).Requests) }

// follow carries over what earlier writes have shown. before is nil for a new Gang.
func (l *gangLife) follow(before *gangLife) {
	l.first = l.last
	l.specified = l.last
	l.terms = &revisions[gangTerms]{}
	l.everSeated = map[types.UID]bool{}
	if before != nil {
		l.first = before.first
		l.start = before.start
		l.everSeated = before.everSeated
		l.before = before.Status
		l.terms = before.terms
		l.deletion = before.deletion
		if before.Generation == l.Generation {
			l.specified = before.specified
		}
	}
	if l.deletion == nil && l.DeletionTimestamp != nil {
		l.deletion = l.last
	}
	if l.start == nil &&
		slices.ContainsFunc(l.Status.PodSets, func(s v1alpha1.PodSetStatus) bool { return s.Released }) {
		l.start = l.last
	}
	for s := range l.seats {
		l.everSeated[l.guestOn(s)] = true
	}
	l.terms.replace(gangTerms{queue: l.Spec.Queue, class: l.Spec.PriorityClassName}, l.last.At, same)
}

// newGangLife reads the seats of a Gang. before is nil for a new one.
func newGangLife(w *Write, obj *v1alpha1.Gang, before *gangLife) *gangLife {
	gang := &gangLife{Gang: obj, last: w, seats: map[seat]string{}, placements: map[seat]*Write{}}
	for _, set := range obj.Status.PodSets {
		for node, list := range set.Seats {
			for _, member := range members(list) {
				s := seat{set: set.Name, member: member}
				gang.seats[s] = node
				gang.placements[s] = w
				if before != nil && before.seats[s] == node {
					gang.placements[s] = before.placements[s]
				}
			}
		}
	}
	gang.follow(before)
	return gang
}

func (g *gangs) observeGang(w *Write, obj *v1alpha1.Gang) {
	key := plan.KeyOf(obj)
	delete(g.claiming, key)
	if w.Change == Removed {
		delete(g.current, key)
		g.useFell = w
		return
	}
	before := g.current[key]
	gang := newGangLife(w, obj, before)
	g.current[key] = gang
	if obj.Status.Claim != nil {
		g.claiming[key] = gang
	}
	if obj.Status.State == v1alpha1.GangTakenBack && g.takenBack[key] == nil {
		g.takenBack[key] = w
	}
	if before == nil {
		return
	}
	lostClaim := obj.Status.Claim == nil && before.Status.Claim != nil
	if len(gang.seats) < len(before.seats) || lostClaim || before.sums().above(gang.sums()) != "" {
		g.useFell = w
	}
	justPlaced := obj.Status.PlacedAt != nil && before.Status.PlacedAt == nil
	if justPlaced || (obj.Status.HoldsSums && !before.Status.HoldsSums) {
		g.checkAdmitted(gang)
	}
	g.checkNewRoom(gang, before)
	g.observeClaim(gang, before)
	for _, set := range obj.Spec.PodSets {
		if gang.status(set.Name).Released && !before.status(set.Name).Released {
			g.checkStagePods(gang, set)
			g.checkMinimumRoom(gang)
		}
	}
	justTakenBack := obj.Status.State == v1alpha1.GangTakenBack && before.Status.State != v1alpha1.GangTakenBack
	if justTakenBack && obj.Status.Reason == reasonNotBound {
		g.checkNotBound(gang)
	}
}

// activePods returns a member's pods that exist now, or whose end the Gang's last writer cannot have seen.
func (g *gangs) activePods(gang *gangLife, s seat) []*gangPod {
	return those(g.podsOn(gang, s), func(pod *gangPod) bool {
		return pod.stopped == nil || g.unseenBy(gang.last, pod.stopped)
	})
}

// checkStagePods checks, at the write after which a stage may be ungated, that all its pods exist.
func (g *gangs) checkStagePods(gang *gangLife, stage v1alpha1.PodSet) {
	for _, member := range members(stage.Required) {
		s := seat{set: stage.Name, member: member}
		if len(g.activePods(gang, s)) == 0 && !g.lostGuestUnseen(gang, s) {
			report := g.about(gang.last)
			report(WholeGangs, "gang %s was started while member %d of %s had no pod", gang.Name, member, stage.Name)
			return
		}
	}
}

// checkMinimumRoom checks at the same write that every required member has a seat, or has started without one.
func (g *gangs) checkMinimumRoom(gang *gangLife) {
	started := func(pod *gangPod) bool { return !gated(pod.Pod) }
	for _, set := range gang.Spec.PodSets {
		for _, member := range members(set.Required) {
			s := seat{set: set.Name, member: member}
			if gang.seats[s] == "" && !slices.ContainsFunc(g.activePods(gang, s), started) {
				report := g.about(gang.last)
				report(WholeGangs, "gang %s was started while member %d of %s had no room", gang.Name, member, set.Name)
				return
			}
		}
	}
}
