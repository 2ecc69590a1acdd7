package podgroup

import (
	"cmp"
	"fmt"
	"slices"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

// maxSets keeps a Gang within what the API server stores.
const maxSets = 256

// deal gives a place in the lineup to each gated pod that could start, and notes why any other cannot.
func (p *pass) deal(l *lineup) {
	kept := l.active()
	isKept := make(map[*guest]bool, len(kept))
	for _, pod := range kept {
		isKept[pod] = true
	}
	pods := slices.DeleteFunc(slices.Clone(p.waiting), func(pod *guest) bool { return isKept[pod] })
	withRoom := p.minimum.sizesAmong(slices.Concat(kept, p.counted()))
	waiting := p.minimum.sizesAmong(pods)
	dealt := sizes{}
	var newcomers []*member
	for _, pod := range pods {
		of := p.minimum.of[pod]
		// A replacement joins its peers by itself.
		if withRoom[of] == 0 && !waiting.complete(of) {
			p.leaveOut(tracking.PodsMissing, of.describeIncomplete(pod, waiting[of]))
			continue
		}
		tied := of.size() > 1 && withRoom[of]+dealt[of] < of.size()
		set := p.setFor(pod, tied)
		if !p.makeRoomFor(l, set, len(newcomers)) {
			continue
		}
		dealt[of]++
		follows := of.size() > 1 && !tied && !withRoom.complete(of)
		newcomers = append(newcomers, &member{Seat: gang.Seat{Set: set.Name}, pod: pod, follows: follows})
	}
	// A limit may have cut a subgroup short.
	cutShort := func(m *member) bool {
		of := p.minimum.of[m.pod]
		return withRoom[of] == 0 && !dealt.complete(of)
	}
	p.number(l, p.withoutEarlyReplacements(l, slices.DeleteFunc(newcomers, cutShort)))
}

func (p *pass) leaveOut(reason tracking.Reason, message string) {
	if p.leftOut.Reason == "" || (p.leftOut.Reason == tracking.PodsMissing && reason != tracking.PodsMissing) {
		p.leftOut = tracking.Blocker{Reason: reason, Message: message}
	}
}

// setFor returns the set of the pods that are like one. The tied pods of each subgroup have sets of their own.
func (p *pass) setFor(pod *guest, tied bool) v1alpha1.PodSet {
	var set v1alpha1.PodSet
	shape := pod.shape
	if tied {
		set.Subgroup = p.minimum.of[pod].name()
		set.GroupSize = gang.MaxSize
		shape = digest(shape, set.Subgroup)
	} else if of := p.minimum.of[pod]; of.hasTopology() {
		// All members of a set have the same rules.
		shape = digest(shape, of.name(), "untied")
	}
	const digits = 10
	set.Name = cmp.Or(pod.taskName(), "pods") + "-" + shape[:digits]
	if stored := p.Gang.Set(set.Name); stored != nil {
		return *stored.PodSet
	}
	set.Template = fit.TemplateOf(pod.Pod)
	p.keepClose(&set, pod)
	return set
}

// makeRoomFor adds a set to the lineup, unless one more member of it would make the Gang too large.
func (p *pass) makeRoomFor(l *lineup, set v1alpha1.PodSet, newcomers int) bool {
	if len(l.members)+newcomers >= gang.MaxSize {
		p.leaveOut(tracking.Unsupported, fmt.Sprintf("a gang takes at most %d pods at a time", gang.MaxSize))
		return false
	}
	if _, known := l.sets[set.Name]; known {
		return true
	}
	if len(l.sets) >= maxSets {
		p.leaveOut(tracking.Unsupported, fmt.Sprintf("a gang takes at most %d shapes and subgroups of pods", maxSets))
		return false
	}
	l.sets[set.Name] = set
	return true
}

// number fills the vacancies first. The other newcomers keep the numbers that they had, or get the lowest free ones.
func (p *pass) number(l *lineup, newcomers []*member) {
	taken := map[gang.Seat]bool{}
	vacancies := map[string][]*member{}
	for _, m := range l.members {
		taken[m.Seat] = true
		if m.pod == nil {
			vacancies[m.Set] = append(vacancies[m.Set], m)
		}
	}
	var unnumbered []*member
	for _, m := range newcomers {
		if i := l.vacancyFor(m, vacancies[m.Set], taken); i >= 0 {
			vacancies[m.Set][i].pod = m.pod
			vacancies[m.Set] = slices.Delete(vacancies[m.Set], i, i+1)
			continue
		}
		l.members = append(l.members, m)
		if former := l.former[m.pod]; former != nil && former.Set == m.Set {
			m.Seat = former.Seat
			m.wasRequired = former.wasRequired
			taken[m.Seat] = true
		} else {
			unnumbered = append(unnumbered, m)
		}
	}
	next := map[string]int{}
	for _, m := range l.numberByRank(unnumbered, taken) {
		m.Member = next[m.Set]
		for taken[m.Seat] || p.hasSeat(m.Seat) {
			m.Member++
		}
		next[m.Set] = m.Member + 1
	}
}

// vacancyFor returns the place of the one that a newcomer is to fill, or -1. A pod with a rank fills its own, since
// another's may be in the domain of another slice.
func (l *lineup) vacancyFor(m *member, vacancies []*member, taken map[gang.Seat]bool) int {
	rank, wanted := l.wantedNumber(m)
	own := slices.IndexFunc(vacancies, func(vacancy *member) bool { return vacancy.Member == rank })
	if wanted && (own >= 0 || !taken[gang.Seat{Set: m.Set, Member: rank}]) {
		return own
	}
	return min(0, len(vacancies)-1)
}

// numberByRank returns the members that cannot have their rank for a number, in the order of their ranks.
func (l *lineup) numberByRank(members []*member, taken map[gang.Seat]bool) (others []*member) {
	for _, m := range members {
		rank, wanted := l.wantedNumber(m)
		seat := gang.Seat{Set: m.Set, Member: rank}
		if wanted && !taken[seat] {
			m.Seat = seat
			taken[seat] = true
		} else {
			others = append(others, m)
		}
	}
	slices.SortStableFunc(others, l.byRank)
	return others
}

// hasSeat is true for a member that was dropped, until its seat has been given up.
func (p *pass) hasSeat(seat gang.Seat) bool {
	set := p.Gang.Set(seat.Set)
	return set != nil && set.Seats[seat.Member] != ""
}
