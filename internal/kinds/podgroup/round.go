package podgroup

import (
	"slices"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/gang"
)

// roundIsSpent reports whether a placed gang has no pod at work, and is not about to start whole either.
// The pods that come next have to start together, and so to queue again.
func (p *pass) roundIsSpent() bool {
	if !p.placed() || len(p.started) > 0 {
		return false
	}
	seated, required := p.keepMembers().candidates()
	if p.meetMinimum(seated) {
		return false
	}
	if !p.ungated() {
		// The minimum may have risen since the placement.
		return !p.meetMinimum(required)
	}
	intact := len(required) > 0 && len(required) == int(p.Gang.Roster().Gang.Spec.Minimum)
	return !intact || p.lostMembers()
}

// candidates returns the active pods that have seats, and those that the Gang requires.
func (l *lineup) candidates() (seated, required []*guest) {
	for _, m := range l.members {
		if m.active() && m.wasRequired {
			required = append(required, m.pod)
		}
	}
	for pod, m := range l.former {
		if m.wasRequired {
			required = append(required, pod)
		}
	}
	return l.active(), required
}

func (p *pass) meetMinimum(pods []*guest) bool {
	return len(pods) > 0 && !p.minimum.lackIn(slices.Concat(pods, p.counted())).isSet()
}

func (p *pass) ungated() bool {
	return slices.ContainsFunc(p.Gang.Roster().Sets, func(set *gang.Set) bool { return set.Ungated })
}

// lostMembers reports whether the gang requires fewer pods than its minimum needs, because vacancies have lapsed.
func (p *pass) lostMembers() bool {
	return int(p.Gang.Roster().Gang.Spec.Minimum)+len(p.counted()) < p.membersOfMinimum()
}

func (p *pass) endRound() {
	if !p.ungated() {
		// The start may be on its way, and would leave some pods running without their gang.
		g := p.Gang.Roster().Gang
		p.Require(plan.Gangs.Delete(g).IfUnchanged(g))
	}
	p.Gang.NextRound()
	p.ledger.Idle = true
	p.census = p.takeCensus()
}
