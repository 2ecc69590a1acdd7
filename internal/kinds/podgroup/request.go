package podgroup

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/schedule/devices"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

const (
	// A group that overstays these loses no place in line, so they can be short.
	podsPatience      = 30 * time.Second
	patiencePerMember = 100 * time.Millisecond
	vacancyPatience   = time.Minute
)

// request asks for seats if the minimum's pods exist, for sums if they may yet come, and otherwise for nothing.
func (p *pass) request() {
	if len(p.toStop()) > 0 && p.Gang.Absent() {
		// Until its pods are deleted, only the evicted Gang shows that their room is coming free.
		p.PostponeGang()
		return
	}
	if p.obstacle.Reason != "" && !p.placed() {
		p.WithdrawGang()
		return
	}
	l := p.keepMembers()
	p.deal(l)
	wantsSeats := p.placed()
	if wantsSeats {
		p.requireAsBefore(l)
		p.requireRunning(l)
	} else {
		wantsSeats = p.requireMinimum(p.minimum, l.members)
	}
	l.dropIdle()
	p.timeVacancies(l.hasVacancy() || l.lapsed)
	p.ledger.Idle = !wantsSeats && !p.expectsPods()
	switch {
	case wantsSeats:
		p.RequestGang(owner, p.gangSpec(p.podSets(l)))
	case p.ledger.Idle:
		p.WithdrawGang()
	default:
		p.WakeAt(p.podsDueAt())
		p.RequestGang(owner, p.gangSpec([]v1alpha1.PodSet{}))
	}
}

// expectsPods is false for a group that has had its pods, or has been waited for long enough.
func (p *pass) expectsPods() bool {
	roster := p.Gang.Roster()
	hadPods := roster != nil && !gang.OnlySums(roster.Gang)
	if p.ledger.Idle || hadPods || len(p.outside) > 0 || !p.minimum.lackIn(p.present()).isSet() {
		return false
	}
	due := p.podsDueAt()
	return due.IsZero() || !p.Reached(due)
}

// podsDueAt is zero while an operator may be waiting for the group's admission before it makes any pod.
func (p *pass) podsDueAt() time.Time {
	var since time.Time
	if len(p.waiting) > 0 {
		since = p.group.CreationTimestamp.Time
	}
	for _, pod := range p.waiting {
		if pod.CreationTimestamp.After(since) {
			since = pod.CreationTimestamp.Time
		}
	}
	if p.admitted() {
		since = p.Gang.Roster().Status.AdmittedAt.Time
	}
	if since.IsZero() {
		return since
	}
	return since.Add(podsPatience + time.Duration(min(p.minimum.members, gang.MaxSize))*patiencePerMember)
}

func (p *pass) timeVacancies(vacant bool) {
	if !vacant {
		p.ledger.VacantSince = 0
		return
	}
	p.ledger.VacantSince = cmp.Or(p.ledger.VacantSince, p.Now.Unix())
	p.WakeAt(p.vacanciesLapseAt())
}

func (p *pass) vacanciesLapseAt() time.Time {
	return time.Unix(p.ledger.VacantSince, 0).Add(vacancyPatience)
}

func (p *pass) vacanciesLapse() bool {
	return p.ledger.VacantSince != 0 && p.Reached(p.vacanciesLapseAt())
}

func (p *pass) gangSpec(sets []v1alpha1.PodSet) v1alpha1.GangSpec {
	request := &v1alpha1.GroupRequest{MinMember: int32(p.membersOfMinimum()), Sums: p.sums().List()}
	if controller := metav1.GetControllerOfNoCopy(p.group); controller != nil {
		request.Owner = controller.UID
	}
	return v1alpha1.GangSpec{
		Queue:             queueOf(p.group, p.ledger.Ticket),
		PriorityClassName: p.group.Spec.PriorityClassName,
		PodSets:           sets,
		Group:             request,
		Anchors:           p.anchors(),
	}
}

// namesQueue cannot tell "default" from no queue, since the CRD fills that in.
func namesQueue(group *scheduling.PodGroup) bool {
	return group.Spec.Queue != "" && group.Spec.Queue != scheduling.DefaultQueue
}

func queueOf(group *scheduling.PodGroup, ticket gang.Ticket) string {
	if namesQueue(group) {
		return group.Spec.Queue
	}
	return cmp.Or(ticket.DefaultQueue, scheduling.DefaultQueue)
}

// sums are the group's minResources, less what its pods outside the gang already use.
func (p *pass) sums() fit.Amounts {
	if p.group.Spec.MinResources == nil {
		return nil
	}
	sums := fit.AmountsOf(*p.group.Spec.MinResources)
	maps.DeleteFunc(sums, func(name corev1.ResourceName, _ int64) bool { return onlyInQuotas(name) })
	used := fit.Amounts{}
	for _, pod := range p.outside {
		used.Add(fit.NeedsOf(pod.Pod), 1)
	}
	return sums.Beyond(used)
}

// onlyInQuotas tells the names that operators repeat in minResources, and that no node offers.
func onlyInQuotas(name corev1.ResourceName) bool {
	starts := func(prefix string) bool { return strings.HasPrefix(string(name), prefix) }
	return slices.ContainsFunc([]string{"requests.", "limits.", "count/"}, starts) || devices.IsImplicit(name)
}
