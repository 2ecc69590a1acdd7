package admission

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

// starter is a gated pod that has a seat.
type starter struct {
	set    *gang.Set
	member int
	pod    *corev1.Pod
}

func (s starter) node() string { return s.set.Seats[s.member] }

func (s starter) hasPlaceholder() bool { return s.set.HasPlaceholder(s.member) }

// withoutPlaceholders has all wait for any one, since some may have to start together.
func withoutPlaceholders(starters []starter) []starter {
	if slices.ContainsFunc(starters, starter.hasPlaceholder) {
		return nil
	}
	return starters
}

// ungate returns the pins of the pods that may start, and marks their stage once it is complete.
// It pins none if any of them turns out not to fit.
func (p *gangPass) ungate() (pins []plan.Effect) {
	if p.lacksSeats() {
		return nil
	}
	var stage []*gang.Set
	if !p.Creating() {
		stage = slices.DeleteFunc(slices.Clone(p.Sets), func(s *gang.Set) bool { return !s.AwaitsUngating() })
	}
	starters := p.withoutHeld(stage)
	if p.stageHeld || slices.ContainsFunc(starters, starter.hasPlaceholder) {
		stage = nil
		starters = nil
	}
	ungated := slices.DeleteFunc(slices.Clone(p.Sets), func(s *gang.Set) bool { return !s.Ungated })
	starters = append(starters, withoutPlaceholders(p.withoutHeld(ungated))...)
	if !p.seatsAreLargeEnough(starters) {
		return nil
	}
	first, taken := p.nodesTake(starters)
	if !taken {
		return nil
	}
	for _, set := range stage {
		set.Ungated = true
	}
	for _, s := range first {
		pins = append(pins, p.pin(s))
	}
	return pins
}

func (p *gangPass) pin(s starter) plan.Effect {
	if p.Gang.Spec.Group != nil {
		return gang.PinGuest(s.pod, p.Gang, gang.Seat{Set: s.set.Name, Member: s.member}, s.node(), p.Now)
	}
	return gang.Pin(s.pod, s.node(), p.Now)
}

// withoutHeld returns the starters of some sets that the scheduler could bind at once, and notes why others wait.
func (p *gangPass) withoutHeld(sets []*gang.Set) (starters []starter) {
	incomplete := p.incompleteSubgroups()
	for _, set := range sets {
		for _, s := range startersOf(set) {
			if incomplete[set.Subgroup] && !set.Needed.Has(s.member) {
				continue
			}
			hold := cmp.Or(p.holdOn(s.pod), p.holdForRequests(s))
			if hold.Reason == "" {
				starters = append(starters, s)
				continue
			}
			p.noteHold(hold)
			p.stageHeld = p.stageHeld || (!set.Ungated && set.Needed.Has(s.member))
		}
	}
	return starters
}

func (p *gangPass) holdOn(pod *corev1.Pod) tracking.Blocker {
	for _, gate := range pod.Spec.SchedulingGates {
		if gate.Name != tracking.Gate {
			message := fmt.Sprintf("waits until the scheduling gate %s is taken off pod %s", gate.Name, pod.Name)
			return tracking.Blocker{Reason: tracking.ForeignGate, Message: message}
		}
	}
	if obstacle := fit.ClaimObstacle(p.View, pod); obstacle != "" {
		return tracking.Blocker{Reason: tracking.Provisioning, Message: "pod " + pod.Name + " " + obstacle}
	}
	return p.holdForClaims(pod)
}

func (p *gangPass) noteHold(hold tracking.Blocker) {
	if p.hold.Reason == "" {
		p.hold = hold
	}
}

// startersOf leaves out the members above the minimum whose group is not complete.
func startersOf(set *gang.Set) (starters []starter) {
	size := max(1, int(set.GroupSize))
	incomplete := map[int]bool{}
	for member := range set.Wanted.All() {
		if size > 1 && !set.Needed.Has(member) && !hasPodAndRoom(set, member) {
			incomplete[member/size] = true
		}
	}
	for _, member := range slices.Sorted(maps.Keys(set.Seats)) {
		pod := set.PodOf(member)
		if pod != nil && tracking.Gated(pod) && (set.Needed.Has(member) || !incomplete[member/size]) {
			starters = append(starters, starter{set: set, member: member, pod: pod})
		}
	}
	return starters
}

func hasPodAndRoom(set *gang.Set, member int) bool {
	pod := set.PodOf(member)
	return pod != nil && (set.Seats[member] != "" || !tracking.Gated(pod))
}

// seatsAreLargeEnough checks the real pods, which can differ from their dry run. It gives up the seats
// of a set that has outgrown them, for admission to replace.
func (p *gangPass) seatsAreLargeEnough(starters []starter) bool {
	sizes := map[*gang.Set]fit.Amounts{}
	for _, s := range starters {
		if sizes[s.set] == nil {
			sizes[s.set] = s.set.SeatSize()
		}
		if needs := fit.NeedsOf(s.pod).WithoutImplicit(); !sizes[s.set].Covers(needs) {
			s.set.Requests = fit.Max(sizes[s.set], needs).List()
			p.vacateAll(s.set)
			return false
		}
	}
	return true
}

// nodesTake checks the real pods against their nodes as these are now, and gives up the seats that will not do.
// It returns the starters to pin in this pass. Any others follow in a later one.
func (p *gangPass) nodesTake(starters []starter) (first []starter, taken bool) {
	if len(starters) == 0 {
		return nil, true
	}
	e := p.entranceOf(starters)
	inTurn := p.sortByTurn(starters)
	refused := e.refuses(starters)
	switch {
	case len(refused) == 0:
		return p.singlyIfMixed(inTurn, starters), true
	case e.takesIfFirst(refused, starters):
		return p.singlyIfMixed(refused, starters), true
	case p.awaitsRelease(e, starters):
		return nil, false
	}
	for _, s := range refused {
		p.vacate(s.set, s.member)
	}
	return nil, false
}
