package volcanojob

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/volcanojob/plugins"
	"muster.dev/muster/internal/schedule/gang"
)

// slot is one replica of one task.
type slot struct {
	task  *volcano.TaskSpec
	index int
	name  string
	// pod is the pod of the current attempt, or nil.
	pod *corev1.Pod
	// taken is set if any pod has the name.
	taken bool
}

func (p *pass) findSlots() {
	if len(checkLimits(&p.job.Spec)) > 0 {
		return
	}
	byName := make(map[string]*corev1.Pod, len(p.pods))
	for _, pod := range p.pods {
		byName[pod.Name] = pod
	}
	p.byTask = map[string][]*slot{}
	for i := range p.job.Spec.Tasks {
		t := &p.job.Spec.Tasks[i]
		for index := range int(t.Replicas) {
			s := &slot{task: t, index: index, name: plugins.PodName(p.job, t, index)}
			s.pod, s.taken = byName[s.name]
			if s.taken && attemptOf(s.pod) != p.ledger.attempt(t.Name, index) {
				s.pod = nil
			}
			delete(byName, s.name)
			p.slots = append(p.slots, s)
			p.byTask[t.Name] = append(p.byTask[t.Name], s)
		}
	}
	p.retireScaledAway(byName)
}

// retireScaledAway spends the attempts of slots that the spec no longer has, so that a slot starts clean if it returns.
func (p *pass) retireScaledAway(slotless map[string]*corev1.Pod) {
	for _, pod := range p.pods {
		task, index, known := slotOf(pod)
		if known && slotless[pod.Name] != nil && attemptOf(pod) == p.ledger.attempt(task, index) {
			p.ledger.setAttempt(task, index, p.ledger.Latest+1)
		}
	}
	for _, task := range slices.Sorted(maps.Keys(p.ledger.Tasks)) {
		outcomes := p.ledger.Tasks[task]
		for index := range outcomes.Succeeded.Union(outcomes.Failed).All() {
			if index >= len(p.byTask[task]) {
				p.ledger.setAttempt(task, index, p.ledger.Latest+1)
			}
		}
	}
}

func (p *pass) succeeded(s *slot) bool { return p.ledger.Tasks[s.task.Name].Succeeded.Has(s.index) }

func (p *pass) failed(s *slot) bool { return p.ledger.Tasks[s.task.Name].Failed.Has(s.index) }

func (p *pass) finished(s *slot) bool { return p.succeeded(s) || p.failed(s) }

// retry spends the current attempts of some slots.
func (p *pass) retry(slots ...*slot) {
	attempt := p.ledger.Latest + 1
	for _, s := range slots {
		p.ledger.setAttempt(s.task.Name, s.index, attempt)
		s.pod = nil
	}
}

// recordOutcomes stores what has become of the current attempts, and returns the events, oldest first.
func (p *pass) recordOutcomes() (events []event) {
	var spent []*slot
	for _, s := range p.slots {
		pod := s.pod
		deleted := pod == nil || pod.DeletionTimestamp != nil
		if p.failed(s) && deleted && p.ledger.Verdict == nil {
			// Deleting a failed pod is how people ask Volcano for another try.
			spent = append(spent, s)
		}
		if p.finished(s) || pod == nil || tracking.Active(pod) {
			continue
		}
		switch {
		case evicted(pod) && (p.Gang.Recalls(pod) || tracking.Gated(pod)):
			// A pod that was recalled, or never left its gate, costs the job nothing.
			spent = append(spent, s)
		case gang.Marked(pod) && !tracking.SucceededOnItsOwn(pod):
			// It may have failed because its peers were deleted a moment before it.
			spent = append(spent, s)
		case evicted(pod):
			spent = append(spent, s)
			events = append(events, event{name: bus.PodEvictedEvent, slot: s, pod: pod})
		case pod.Status.Phase == corev1.PodFailed:
			p.ledger.edit(s.task.Name, func(t *taskLedger) { t.Failed = t.Failed.With(s.index) })
			events = append(events, event{name: bus.PodFailedEvent, slot: s, pod: pod})
		default:
			p.ledger.edit(s.task.Name, func(t *taskLedger) { t.Succeeded = t.Succeeded.With(s.index) })
			if p.ledger.Tasks[s.task.Name].Succeeded.Len() == int(s.task.Replicas) {
				events = append(events, event{name: bus.TaskCompletedEvent, slot: s, pod: pod})
			}
		}
	}
	p.retry(spent...)
	slices.SortStableFunc(events, compareEvents)
	return events
}

// evicted reports whether a pod that is not active was ended from outside. One that its
// own kubelet ends, for want of memory say, is not deleted, and is a failed pod to Volcano too.
func evicted(pod *corev1.Pod) bool {
	disruption := tracking.Condition(pod, corev1.DisruptionTarget)
	nodeGone := disruption.Status == corev1.ConditionTrue && disruption.Reason == "DeletionByPodGC"
	return (nodeGone && pod.Status.Phase == corev1.PodFailed) || !tracking.EndedOnItsOwn(pod)
}
