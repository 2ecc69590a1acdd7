package volcanojob

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"

	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/tracking"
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
	// Latest is the highest attempt given out, and Base that of the slots which have none of their own.
	Latest int                   `json:"latest,omitempty"`
	Base   int                   `json:"base,omitempty"`
	Tasks  map[string]taskLedger `json:"tasks,omitempty"`
	Timers []timer               `json:"timers,omitempty"`
	// Commands have been carried out, and are yet to be deleted.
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

// verdict is the phase that a job is being wound down to. Only Aborted can be taken back.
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
		t.Attempts[index], t.Succeeded, t.Failed = attempt, t.Succeeded.Without(index), t.Failed.Without(index)
	})
}

func attemptOf(pod *corev1.Pod) int {
	attempt, _ := strconv.Atoi(pod.Annotations[tracking.AttemptAnnotation])
	return attempt
}

// rebuild makes a ledger from what a job shows. Its pods, even those that Volcano made, go on as they are.
func rebuild(job *volcano.Job, pods []*corev1.Pod) ledger {
	l := ledger{Version: job.Status.Version, Retries: job.Status.RetryCount}
	for phase, interim := range windingPhases {
		if state := job.Status.State; state.Phase == phase || state.Phase == interim {
			l.Verdict = &verdict{Phase: phase, Reason: state.Reason, Message: state.Message}
		}
	}
	for _, pod := range pods {
		if task, index := slotOf(pod); attemptOf(pod) > 0 {
			l.setAttempt(task, index, attemptOf(pod))
		}
	}
	return l
}

func slotOf(pod *corev1.Pod) (task string, index int) {
	index, _ = strconv.Atoi(pod.Annotations[volcano.TaskIndex])
	return pod.Annotations[volcano.TaskSpecKey], index
}

// WindingDown reports whether a job has its verdict. Its status then gives the cause of that, and not of a wait.
func WindingDown(job *volcano.Job) bool {
	l, _ := tracking.ReadLedger[ledger](job)
	return l.Verdict != nil
}
