package batchjob

import (
	"cmp"
	"maps"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

// setName is that of a Job's one pod set. Its members are places, which one pod after another takes.
const setName = "main"

// QueueOf returns "" for a Job that is no gang.
func QueueOf(job *batchv1.Job) string {
	if queue, labelled := job.Labels[gang.QueueLabel]; labelled {
		return cmp.Or(queue, scheduling.DefaultQueue)
	}
	return ""
}

func (p *pass) queued() bool { return QueueOf(p.job) != "" }

// stopForGang stops the pods of a gang that has ended, and those that a late create has put on a taken seat.
func (p *pass) stopForGang() {
	if p.gang == nil {
		return
	}
	for _, m := range p.members {
		// Taking the label off lets running pods finish.
		if tracking.Active(m.pod) &&
			((p.gang.Recalls(m.pod) && (p.queued() || tracking.Gated(m.pod))) || p.intrudes(m.pod)) {
			p.stop(m, stopUncounted)
		}
	}
}

func (p *pass) intrudes(pod *corev1.Pod) bool {
	set := p.gang.Set(setName)
	if set == nil || !tracking.Gated(pod) {
		return false
	}
	_, seat := gang.SeatOf(pod)
	return slices.ContainsFunc(set.Pods[seat.Member], func(other *corev1.Pod) bool {
		return other.DeletionTimestamp == nil && (!tracking.Gated(other) || other.Name < pod.Name)
	})
}

// requestRoom asks for so many places, and returns how many pods may be created now.
func (p *pass) requestRoom(want int) (vacant int) {
	switch {
	case !p.queued() || want == 0:
		p.withdraw()
		return want
	case p.gang == nil:
		p.waitingFor = &tracking.Blocker{
			Reason:  "NoGangs",
			Message: "The Job has the label " + gang.QueueLabel + ", and the controller has not found the CRDs of gangs and queues",
		}
		return 0
	case len(p.spec.Template.Spec.ResourceClaims) > 0:
		p.waitingFor = &tracking.Blocker{
			Reason:  "Unsupported",
			Message: "spec.template.spec.resourceClaims: Muster does not place gangs with dynamic resource claims",
		}
		return 0
	case p.gang.Absent() && p.backingOff():
		// A gang that was placed now could not create all its pods.
		p.actions = append(p.actions, p.gang.DeleteEarlier()...)
		return 0
	}
	members, required := p.places(min(want, gang.MaxSize))
	p.result.RecheckBy(p.gang.BackOffEnd())
	p.actions = append(p.actions, p.gang.Request(owner, v1alpha1.GangSpec{
		Queue:             QueueOf(p.job),
		PriorityClassName: p.spec.Template.Spec.PriorityClassName,
		ExpectedSeconds:   gang.Seconds(float64(ptr.Deref(p.spec.ActiveDeadlineSeconds, 0))),
		PodSets: []v1alpha1.PodSet{
			gang.PodSet(setName, newPod(p.job, 0, noIndex, failures{}), intset.Of(members...), intset.Of(required...)),
		},
	})...)
	if why, blocked := p.gang.Blocker(); blocked {
		p.waitingFor = &why
	}
	p.vacant = slices.DeleteFunc(
		members,
		func(member int) bool { return !p.gang.Vacant(gang.Seat{Set: setName, Member: member}) },
	)
	return len(p.vacant)
}

func (p *pass) backingOff() bool {
	waiting := p.waiting(p.ledger.streak)
	for _, tally := range p.ledger.retries {
		waiting = p.waiting(tally) || waiting
	}
	return waiting
}

func (p *pass) withdraw() {
	if p.gang != nil {
		p.actions = append(p.actions, p.gang.Withdraw()...)
	}
}

// places keeps those that have a running pod, then those that have a seat. All are
// required until the gang starts, and those added later are not.
func (p *pass) places(want int) (members, required []int) {
	set := p.gang.Set(setName)
	inUse := map[int]bool{}
	for _, m := range p.members {
		if name, seat := gang.SeatOf(m.pod); p.running(m) && name == "" {
			want--
		} else if p.running(m) && !p.gang.Recalls(m.pod) {
			inUse[seat.Member] = true
		}
	}
	members = slices.Sorted(maps.Keys(inUse))
	add := func(member int) {
		if len(members) < want && !inUse[member] {
			members = append(members, member)
			inUse[member] = true
		}
	}
	if set != nil {
		for _, member := range slices.Sorted(maps.Keys(set.Seats)) {
			add(member)
		}
	}
	for member := 0; len(members) < want; member++ {
		add(member)
	}
	return members, slices.DeleteFunc(
		slices.Clone(members),
		func(member int) bool { return set != nil && set.Released && !set.Needed.Has(member) },
	)
}
