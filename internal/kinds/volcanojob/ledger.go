package volcanojob

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"

	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/decision"
	"muster.dev/muster/internal/schedule/gang"
)

// ledger is all of a job's state that its pods do not show. Its status follows from both.
//
// Each slot has one current attempt, and a pod of any other is stale. Attempts only ever
// rise, so a pod that was once stale stays so.
type ledger struct {
	gang.Ticket
	Verdict *verdict `json:"verdict,omitempty"`
	Version int32    `json:"version,omitempty"`
	Retries int32    `json:"retries,omitempty"`
	// RestartCause is that of the latest restart. The pod that caused it is deleted, and its event expires.
	RestartCause string `json:"restartCause,omitempty"`
	// Latest is the highest attempt given out, and Base that of the slots which have none of their own.
	Latest int                   `json:"latest,omitempty"`
	Base   int                   `json:"base,omitempty"`
	Tasks  map[string]taskLedger `json:"tasks,omitempty"`
	Timers []timer               `json:"timers,omitempty"`
	// Commands are the UIDs of those that have been carried out, and are yet to be deleted.
	Commands []types.UID `json:"commands,omitempty"`
	// HasSecret is set once the ssh plugin's Secret exists, which Muster cannot see.
	HasSecret bool `json:"hasSecret,omitempty"`
}

// taskLedger has the outcomes of the current attempts.
type taskLedger struct {
	Attempts  map[int]int `json:"attempts,omitempty"`
	Succeeded intset.Set  `json:"succeeded,omitzero"`
	Failed    intset.Set  `json:"failed,omitzero"`
}

// verdict is the phase that a job is being wound down to. Only Aborted can be undone, by a resume.
type verdict struct {
	Phase   volcano.JobPhase `json:"phase"`
	Reason  string           `json:"reason"`
	Message string           `json:"message,omitempty"`
}

// timer is an action that a policy's timeout has put off.
type timer struct {
	Event  bus.Event  `json:"event"`
	Action bus.Action `json:"action"`
	Task   string     `json:"task,omitempty"`
	Index  int        `json:"index,omitempty"`
	// Due is in Unix seconds.
	Due int64 `json:"due"`
}

func (l *ledger) attempt(task string, index int) int {
	if own, has := l.Tasks[task].Attempts[index]; has {
		return own
	}
	return l.Base
}

func (l *ledger) edit(task string, change func(*taskLedger)) {
	if l.Tasks == nil {
		l.Tasks = map[string]taskLedger{}
	}
	t := l.Tasks[task]
	change(&t)
	l.Tasks[task] = t
}

// setAttempt starts a slot afresh.
func (l *ledger) setAttempt(task string, index, attempt int) {
	l.Latest = max(l.Latest, attempt)
	l.edit(task, func(t *taskLedger) {
		if t.Attempts == nil {
			t.Attempts = map[int]int{}
		}
		t.Attempts[index] = attempt
		t.Succeeded = t.Succeeded.Without(index)
		t.Failed = t.Failed.Without(index)
	})
}

// attemptOf returns 0 for a pod that has no plausible attempt, such as one that Volcano made.
func attemptOf(pod *corev1.Pod) int {
	attempt, err := strconv.Atoi(pod.Annotations[tracking.AttemptAnnotation])
	if err != nil || attempt < 0 || attempt > decision.MaxCount {
		return 0
	}
	return attempt
}

// rebuildLedger makes a ledger from what the job shows. Its pods, even those that Volcano made, go on as they are.
func (p *pass) rebuildLedger() ledger {
	status := p.stored.Status
	l := ledger{Version: max(status.Version, 0), Retries: max(status.RetryCount, 0)}
	for phase, interim := range windingPhases {
		if state := status.State; state.Phase == phase || state.Phase == interim {
			l.Verdict = &verdict{Phase: phase, Reason: state.Reason, Message: state.Message}
		}
	}
	if p.LedgerDamaged {
		l.Base = p.unusedAttempt()
		l.Latest = l.Base
	}
	for _, pod := range p.pods {
		task, index, known := slotOf(pod)
		// The lost ledger had spent the attempt of a pod that is both deleted and released.
		spent := p.LedgerDamaged && tracking.Terminating(pod) && !tracking.Held(pod)
		if known && !spent && attemptOf(pod) != l.Base {
			l.setAttempt(task, index, attemptOf(pod))
		}
	}
	return l
}

// unusedAttempt returns a number above those that a lost ledger has given out, so that no attempt gets a second pod.
// Each attempt costs a write and a pod, so over a job's life they rise more slowly than its age in seconds.
func (p *pass) unusedAttempt() int {
	const margin = 1000
	attempt := int(max(p.Now.Sub(p.stored.CreationTimestamp.Time).Seconds(), 0))
	for _, pod := range p.pods {
		attempt = max(attempt, attemptOf(pod))
	}
	return min(attempt+margin, decision.MaxCount)
}

// slotOf reads a pod's annotations, which anyone may have edited.
func slotOf(pod *corev1.Pod) (task string, index int, known bool) {
	task = pod.Annotations[volcano.TaskSpecKey]
	index, err := strconv.Atoi(pod.Annotations[volcano.TaskIndex])
	return task, index, err == nil && index >= 0 && index < gang.MaxSize && len(task) < len(pod.Name)
}
