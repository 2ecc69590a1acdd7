package podgroup

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/schedule/gang"
)

// member is one place in a group's gang.
type member struct {
	gang.Seat
	// pod is nil for a vacancy, which keeps the seat of a required pod for its replacement.
	pod *guest
	// seated and wasRequired are as the Gang has them.
	seated, wasRequired bool
	required            bool
	// follows is set for a pod beyond the size of its subgroup, while those within it have no room.
	follows bool
}

// lineup is the members that a group's gang is to have.
type lineup struct {
	members []*member
	// sets have no members yet.
	sets map[string]v1alpha1.PodSet
	// former has the places of the gated pods that have no seat. No pin can be on its way to those, so they may move.
	former map[*guest]*member
	// lapsed is set if the Gang still has a vacancy whose time is up.
	lapsed bool
}

// keepMembers starts a lineup with the members of the current Gang that have room.
func (p *pass) keepMembers() *lineup {
	l := &lineup{sets: map[string]v1alpha1.PodSet{}, former: map[*guest]*member{}}
	roster := p.Gang.Roster()
	if roster == nil {
		return l
	}
	byUID := make(map[types.UID]*guest, len(p.pods))
	for _, pod := range p.pods {
		byUID[pod.UID] = pod
	}
	for _, set := range roster.Sets {
		kept := len(l.members)
		for number := range set.Wanted.All() {
			p.keep(l, set, number, byUID[gang.GuestAt(set.PodSet, number)])
		}
		// A set stays until its seats are given up, or they would come back with its name.
		if len(l.members) > kept || len(set.Seats) > 0 {
			l.sets[set.Name] = *set.PodSet
		}
	}
	return l
}

// keep takes a pod that may be nil.
func (p *pass) keep(l *lineup, set *gang.Set, number int, pod *guest) {
	node := set.Seats[number]
	m := &member{
		Seat:        gang.Seat{Set: set.Name, Member: number},
		pod:         pod,
		seated:      node != "",
		wasRequired: set.Needed.Has(number),
	}
	waits := pod != nil && pod.waits()
	started := pod != nil && p.startedHere(pod)
	if waits && !m.seated {
		l.former[pod] = m
		return
	}
	if waits || (started && pod.runs()) {
		l.members = append(l.members, m)
		return
	}
	if !m.seated || !m.wasRequired || !set.Ungated || (pod != nil && pod.done()) {
		return
	}
	if stillThere := started && gang.Live(pod.Pod) && gang.NodeOf(pod.Pod) == node; !stillThere {
		m.pod = nil
	}
	if m.pod == nil && p.vacanciesLapse() {
		l.lapsed = true
		return
	}
	l.members = append(l.members, m)
}

func (l *lineup) hasVacancy() bool {
	return slices.ContainsFunc(l.members, func(m *member) bool { return m.pod == nil })
}

// active returns the members' pods that are not on their way out.
func (l *lineup) active() (pods []*guest) {
	for _, m := range l.members {
		if m.active() {
			pods = append(pods, m.pod)
		}
	}
	return pods
}

func (m *member) active() bool { return m.pod != nil && m.pod.DeletionTimestamp == nil }

// podSets leaves out a set that has neither members nor seats.
func (p *pass) podSets(l *lineup) []v1alpha1.PodSet {
	bySet := map[string][]*member{}
	for _, m := range l.members {
		bySet[m.Set] = append(bySet[m.Set], m)
	}
	sets := []v1alpha1.PodSet{}
	for _, name := range slices.Sorted(maps.Keys(l.sets)) {
		stored := p.Gang.Set(name)
		if len(bySet[name]) > 0 || (stored != nil && len(stored.Seats) > 0) {
			sets = append(sets, p.withMembers(l.sets[name], bySet[name]))
		}
	}
	return sets
}

func (p *pass) withMembers(set v1alpha1.PodSet, members []*member) v1alpha1.PodSet {
	var numbers, required []int
	set.Pods = nil
	set.Evictable = true
	for _, m := range members {
		numbers = append(numbers, m.Member)
		if m.required {
			required = append(required, m.Member)
		}
		if m.pod == nil {
			continue
		}
		set.Pods = append(set.Pods, make([]types.UID, max(0, m.Member+1-len(set.Pods)))...)
		set.Pods[m.Member] = m.pod.UID
		set.Evictable = set.Evictable && gang.Evictable(p.group, m.pod.Pod)
	}
	if i := slices.IndexFunc(members, (*member).active); i >= 0 {
		// The group's own rules may have been edited.
		p.keepClose(&set, members[i].pod)
	}
	set.Members = intset.Of(numbers...).String()
	set.Required = intset.Of(required...).String()
	return set
}
