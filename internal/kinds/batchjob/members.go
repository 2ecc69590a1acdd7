package batchjob

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/decision"
)

// member is a pod of the Job, matched with its attempt.
type member struct {
	pod    *corev1.Pod
	index  int
	serial serial
	// adopting is set while the Job does not control the pod yet.
	adopting bool
}

// noAttempt is the serial of a pod that is not the Job's own and has no open attempt.
const noAttempt serial = -1

// attemptOf returns the member's attempt, unless it is spent.
func (p *pass) attemptOf(m *member) (attempt, bool) {
	a, open := p.ledger.open[m.serial]
	return a, open
}

// running reports whether the member is active and meant to stay so.
func (p *pass) running(m *member) bool {
	a, open := p.attemptOf(m)
	return open && a.stop == keepRunning && tracking.Active(m.pod)
}

// findMembers matches pods with attempts, and finds the attempts that have no pod.
func (p *pass) findMembers(controlled []*corev1.Pod) {
	selector := selectorOf(p.job)
	guests := map[types.UID]serial{}
	for n, a := range p.ledger.open {
		if a.guest != "" {
			guests[a.guest] = n
		}
	}
	for _, pod := range slices.Concat(controlled, adoptable(p.View, p.job, selector)) {
		m := &member{
			pod:      pod,
			index:    indexOf(p.job, pod),
			serial:   noAttempt,
			adopting: !metav1.IsControlledBy(pod, p.job),
		}
		if n, ok := guests[pod.UID]; ok {
			m.serial = n
		} else if n, ok := serialOf(p.job, pod); ok {
			m.serial = n
		}
		if selector.Matches(labels.Set(pod.Labels)) {
			p.members = append(p.members, m)
		} else {
			delete(p.ledger.open, m.serial)
			p.Act(tracking.Disown(p.job, pod))
		}
	}
	p.catchUpLedger()
	p.enrolGuests(len(guests))
	p.findUnseen(selector)
}

// catchUpLedger opens the attempts of pods that the ledger is too old to know. On an
// empty ledger, that rebuilds it.
func (p *pass) catchUpLedger() {
	known := p.ledger.next
	if p.rebuilding {
		p.ledger.next = max(known, serial(p.successes()+p.failures()))
	}
	for _, m := range p.members {
		if m.serial < known {
			continue
		}
		p.ledger.next = max(p.ledger.next, m.serial+1)
		if tracking.Active(m.pod) || p.awaitsRecord(m.pod) {
			p.ledger.open[m.serial] = attempt{index: m.index}
			p.recoverRetries(m)
		}
	}
}

// recoverRetries takes the earlier failures of a pod's index from the pod. Anyone may have edited them there.
func (p *pass) recoverRetries(m *member) {
	if !p.spec.limitsPerIndex() {
		return
	}
	earlier := failuresBefore(m.pod)
	earlier.counted = min(max(earlier.counted, 0), int(*p.spec.BackoffLimitPerIndex))
	earlier.ignored = min(max(earlier.ignored, 0), decision.MaxCount)
	if earlier != (failures{}) {
		p.ledger.retries[m.index] = earlier
	}
}

// awaitsRecord reports whether a pod's outcome is still to be stored, judging by the status and the pod alone.
func (p *pass) awaitsRecord(pod *corev1.Pod) bool {
	listed := p.status.UncountedTerminatedPods
	recorded := slices.Contains(listed.Succeeded, pod.UID) || slices.Contains(listed.Failed, pod.UID)
	return tracking.Held(pod) && !recorded
}

// enrolGuests opens an attempt for each pod that joins the Job from outside, and adopts
// the pod once that is stored.
func (p *pass) enrolGuests(guests int) {
	enrolled := make([]*member, 0, len(p.members))
	for _, m := range p.members {
		if _, open := p.attemptOf(m); !open && p.joins(m) {
			if guests >= maxGuests {
				continue
			}
			guests++
			m.serial = p.ledger.issue(attempt{index: m.index, guest: m.pod.UID})
		}
		if m.adopting {
			p.Act(owner.Adopt(p.job, m.pod))
			// The pod may be ownerless because the Job is being deleted and orphans it.
			p.needsCurrentJob = true
		}
		enrolled = append(enrolled, m)
	}
	p.members = enrolled
}

// joins reports whether a pod that has no open attempt is to get one as a guest.
func (p *pass) joins(m *member) bool {
	if m.serial != noAttempt {
		// A pod of the Job's own making returns only if it was disowned before it ended.
		return m.adopting && tracking.Active(m.pod)
	}
	return m.adopting || tracking.Active(m.pod) || (p.rebuilding && p.awaitsRecord(m.pod))
}

func (p *pass) findUnseen(selector labels.Selector) {
	seen := make(map[serial]bool, len(p.members))
	for _, m := range p.members {
		seen[m.serial] = true
	}
	for _, n := range p.ledger.openSerials() {
		if seen[n] {
			continue
		}
		a := p.ledger.open[n]
		if a.guest != "" {
			delete(p.ledger.open, n)
			continue
		}
		switch pod := plan.Pods.Get(p.View, podKey(p.job, n, a.index)); {
		case pod == nil && a.stop == keepRunning:
			p.unseen = append(p.unseen, n)
		case pod != nil && metav1.IsControlledBy(pod, p.job) && selector.Matches(labels.Set(pod.Labels)):
			// Someone took the finalizer off, but the outcome is still there to record.
			p.members = append(p.members, &member{pod: pod, index: a.index, serial: n})
		default:
			// The name is another's, or the pod was seen and has been removed by force.
			delete(p.ledger.open, n)
		}
	}
}
