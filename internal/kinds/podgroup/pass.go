package podgroup

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/decision"
	"muster.dev/muster/internal/schedule/gang"
)

// pass is the working state of one decision about a group.
type pass struct {
	decision.Pass
	group   *scheduling.PodGroup
	ledger  ledger
	minimum minimum
	// pods leaves out those of an earlier group of this name.
	pods []*guest
	census
	// obstacle is what is wrong with the spec, and leftOut why some gated pod has no place in the gang.
	obstacle, leftOut tracking.Blocker
}

func advance(s plan.Snapshot, group *scheduling.PodGroup) plan.Plan {
	p := &pass{Pass: decision.Pass{Snapshot: s}, group: group}
	if why := plan.Unreadable(group); why != "" {
		return p.onlyReport(tracking.Blocker{Reason: tracking.Unreadable, Message: why})
	}
	if err := p.loadLedger(); err != nil {
		return p.onlyReport(tracking.Blocker{Reason: tracking.UnknownLedgerVersion, Message: err.Error()})
	}
	p.join()
	p.readSpec()
	p.census = p.takeCensus()
	if p.roundIsSpent() {
		p.endRound()
	}
	p.stopPods()
	p.recallUnbindable()
	p.request()
	p.Act(syncImplicit(s.View, group)...)
	p.followQueue()
	return p.store()
}

func (p *pass) join() {
	p.Gang = gang.Join(p.Snapshot, p.group, &p.ledger.Ticket)
	ofNamesake := func(pod *guest) bool { return p.Gang.OfNamesake(pod.Pod) }
	p.pods = slices.DeleteFunc(guests.Derived(p.View, p.Key.String()), ofNamesake)
	if ownerIsReplaced(p.group, p.pods) {
		// The gated pods are for the group that the new owner gets once this one has been collected.
		p.pods = slices.DeleteFunc(p.pods, (*guest).waits)
	}
	p.Gang.NoteGuests(podsOf(p.pods))
	p.Events = append(p.Events, p.Gang.Events...)
	if g := p.Gang.TakenBack; g != nil {
		p.ledger.Stopping = g.Name
		p.ledger.Idle = false
	}
	// Someone has deleted the Gang. Its pods run on, and their seats must not be mistaken for those of the next.
	inRound := func(pod *guest) bool { return p.Gang.InRound(pod.Pod) }
	for p.Gang.Roster() == nil && slices.ContainsFunc(p.pods, inRound) {
		p.Gang.NextRound()
	}
	if !namesQueue(p.group) {
		p.TakeDefaultQueue()
	}
}

// ownerIsReplaced is for a group that its own leader controls, as under LeaderWorkerSet.
func ownerIsReplaced(group *scheduling.PodGroup, pods []*guest) bool {
	leader := metav1.GetControllerOfNoCopy(group)
	successor := func(pod *guest) bool { return pod.Name == leader.Name && pod.UID != leader.UID }
	return plan.Pods.Owns(leader) && slices.ContainsFunc(pods, successor)
}

func (p *pass) readSpec() {
	var err error
	p.minimum, err = minimumOf(&p.group.Spec, p.pods)
	if err != nil {
		p.obstacle = tracking.Blocker{Reason: tracking.InvalidSpec, Message: tracking.Clip(err.Error())}
	}
}

func (p *pass) placed() bool {
	roster := p.Gang.Roster()
	return roster != nil && roster.Status.PlacedAt != nil
}

func (p *pass) admitted() bool {
	roster := p.Gang.Roster()
	return roster != nil && roster.Status.AdmittedAt != nil
}

// toStop returns the only pods that Muster ever deletes: those of a gang that was taken back, and the recalled ones.
func (p *pass) toStop() []*guest {
	kept := func(pod *guest) bool { return pod.DeletionTimestamp != nil }
	pods := slices.DeleteFunc(slices.Clone(p.stale), kept)
	for _, pod := range slices.Concat(p.started, p.outside) {
		if gang.Enrolled(pod.Pod) && gang.Recalled(pod.Pod) {
			pods = append(pods, pod)
		}
	}
	return pods
}

func (p *pass) stopPods() {
	pods := podsOf(p.toStop())
	awaitsMarks := p.MarkVictims(pods)
	for _, pod := range pods {
		if !awaitsMarks(pod) {
			p.Act(plan.Pods.Delete(pod))
		}
	}
}

// bindPatience is for a pinned pod that has no Gang to keep its deadline.
const bindPatience = time.Minute

// recallUnbindable is for the pods of a Gang that someone has deleted. The scheduler may refuse their nodes for ever.
func (p *pass) recallUnbindable() {
	for _, pod := range p.outside {
		refused := tracking.Condition(pod.Pod, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable
		if !refused || !pod.unbound() || !gang.Enrolled(pod.Pod) || gang.Recalled(pod.Pod) {
			continue
		}
		if due := gang.PinnedAt(pod.Pod).Add(bindPatience); p.Reached(due) {
			p.Act(gang.Recall(pod.Pod, "pod "+pod.Name+" was not bound to "+gang.NodeOf(pod.Pod)))
		} else {
			p.WakeAt(due)
		}
	}
}
