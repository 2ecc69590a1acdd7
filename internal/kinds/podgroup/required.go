package podgroup

import (
	"slices"
	"time"

	"muster.dev/muster/internal/schedule/gang"
)

// reseatPatience is how long a required pod that has no seat goes ahead of all waiting work, if its group can do
// without it. That is less than its gang has before it is taken back.
const reseatPatience = 30 * time.Second

// requireMinimum takes members of which none is required yet. It reports whether they make up a minimum.
func (p *pass) requireMinimum(least minimum, members []*member) (complete bool) {
	tied := map[subgroup][]*member{}
	for _, m := range members {
		if of := least.of[m.pod]; of.size() > 1 && !m.follows {
			tied[of] = append(tied[of], m)
		}
	}
	pods := p.counted()
	// A gang asks for one pod at least, even if those that are done make up the minimum.
	lacking := lack{pods: 1, helps: func(*guest) bool { return true }}
	if first := least.lackIn(pods); first.isSet() {
		lacking = first
	}
	for ; lacking.isSet(); lacking = least.lackIn(pods) {
		before := len(pods)
		for _, m := range members {
			if len(pods)-before < lacking.pods && !m.required && lacking.helps(m.pod) {
				pods = require(pods, m)
				pods = require(pods, tied[least.of[m.pod]]...)
			}
		}
		if len(pods) == before {
			return false
		}
	}
	return true
}

// require adds to some pods those of the members that were not yet required.
func require(pods []*guest, members ...*member) []*guest {
	for _, m := range members {
		if !m.required {
			m.required = true
			pods = append(pods, m.pod)
		}
	}
	return pods
}

// requireAsBefore is for a gang that has room. It keeps as many of each set as were required, and prefers the members
// that have room. The running pods would otherwise lose their gang for the want of one that they can do without.
func (p *pass) requireAsBefore(l *lineup) {
	count := p.membersOfMinimum() - len(p.counted())
	if len(p.started) == 0 {
		count = max(count, 1)
	}
	ranked := slices.SortedStableFunc(slices.Values(l.members), func(a, b *member) int { return a.rank() - b.rank() })
	var first, others []*member
	taken := map[string]int{}
	for _, m := range ranked {
		if set := p.Gang.Set(m.Set); set != nil && taken[m.Set] < set.Needed.Len() {
			taken[m.Set]++
			first = append(first, m)
		} else if m.active() && !m.follows && !gang.Recalled(m.pod.Pod) {
			others = append(others, m)
		}
	}
	preferred := slices.Concat(first, others)
	subgroups := map[string]bool{}
	for _, m := range preferred[:max(0, min(count, len(preferred)))] {
		m.required = true
		subgroups[l.sets[m.Set].Subgroup] = true
	}
	for _, m := range first {
		// A subgroup is in the minimum whole or not at all.
		subgroup := l.sets[m.Set].Subgroup
		m.required = m.required || (subgroup != "" && subgroups[subgroup])
	}
	l.requireRestOfSubgroups(others)
}

// requireRestOfSubgroups keeps a subgroup that has yet to start from doing so in part.
func (l *lineup) requireRestOfSubgroups(candidates []*member) {
	joining := map[string]bool{}
	started := map[string]bool{}
	for _, m := range l.members {
		subgroup := l.sets[m.Set].Subgroup
		joining[subgroup] = joining[subgroup] || (m.required && subgroup != "")
		started[subgroup] = started[subgroup] || (m.active() && !m.pod.waits())
	}
	for _, m := range candidates {
		subgroup := l.sets[m.Set].Subgroup
		m.required = m.required || (joining[subgroup] && !started[subgroup])
	}
}

// requireRunning lets running pods of any shape make up the minimum, once a required pod has found no seat in time.
func (p *pass) requireRunning(l *lineup) {
	since := p.Gang.Roster().Status.IncompleteSince
	unseated := func(m *member) bool { return m.required && !m.seated && m.active() && m.pod.waits() }
	if since == nil || !slices.ContainsFunc(l.members, unseated) {
		return
	}
	if due := since.Add(reseatPatience); !p.Reached(due) {
		p.WakeAt(due)
		return
	}
	least := p.minimum
	least.members = p.membersOfMinimum()
	idle := func(m *member) bool { return !m.active() || !m.pod.runs() || gang.Recalled(m.pod.Pod) }
	running := &lineup{members: slices.DeleteFunc(slices.Clone(l.members), idle)}
	if len(running.members) == 0 || least.lackIn(slices.Concat(running.active(), p.counted())).isSet() {
		return
	}
	for _, m := range l.members {
		m.required = false
	}
	p.requireMinimum(least, running.members)
}

// rank is the lower, the better a member serves the minimum.
func (m *member) rank() (rank int) {
	switch {
	case !m.active():
		rank = 2
	case m.pod.runs() && gang.Recalled(m.pod.Pod):
		rank = 6
	case !m.pod.runs() && !m.seated:
		rank = 4
	}
	if !m.wasRequired {
		rank++
	}
	return rank
}

// membersOfMinimum never grows for a gang that has room, so a group that outgrows the cluster keeps what it has.
func (p *pass) membersOfMinimum() int {
	if !p.placed() {
		return p.minimum.members
	}
	return min(p.minimum.members, int(p.Gang.Roster().Gang.Spec.Group.MinMember))
}

// dropIdle gives up the places that the minimum does not need and that no pod could use now.
func (l *lineup) dropIdle() {
	l.members = slices.DeleteFunc(l.members, func(m *member) bool { return !m.required && (!m.active() || m.follows) })
}
