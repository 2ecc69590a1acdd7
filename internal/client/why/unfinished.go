package why

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
)

func (e *explainer) explainDeletion() {
	if e.Job.GetDeletionTimestamp() != nil {
		e.because("it is being deleted, and has the finalizers %s", strings.Join(e.Job.GetFinalizers(), ", "))
	}
}

// explainTransition says why the job's pods are being stopped.
func (e *explainer) explainTransition() {
	because := func(cause string) string { return strings.TrimSuffix(": "+cause, ": ") }
	switch e.state.Transition {
	case workload.Completing, workload.Failing:
		e.because("it has its verdict, and ends once its pods have stopped%s", because(e.state.Message))
	case workload.Restarting:
		e.because("it restarts once its old pods have stopped%s", because(e.state.RetryCause))
	case workload.Suspended:
		if !e.state.Suspended {
			e.because("it is suspended once its pods have stopped%s", because(e.state.Message))
		}
	}
}

// explainLackOfCause is for a job whose status and pods show nothing wrong.
func (e *explainer) explainLackOfCause() {
	warnings := e.Warnings[e.Job.GetUID()]
	recent := len(warnings) > 0 && e.Now.Sub(warnings[0].LastSeen) < eventLifetime
	runs := slices.ContainsFunc(e.Pods, tracking.Active)
	switch {
	// Other controllers tell of refused pods in events alone.
	case recent && (!runs || !e.Job.Managed()):
		w := warnings[0]
		e.because("its last warning, %s ago, is %s: %s", e.since(w.LastSeen), w.Reason, w.Message)
		e.adviseOn(tracking.Blocker{Message: w.Message})
	case e.PodsUnread:
		e.because("its status shows nothing wrong, but only its pods would show whether it progresses")
	case runs:
		e.because(Progressing)
	case e.awaitsAdmission():
		e.because("it has just asked for room, and admission has yet to answer")
	case !e.Job.Managed() && e.Failure != nil:
		e.because("its controller, which is not Muster's, has yet to replace a failed pod, and may be backing off")
		e.explainFailure()
	default:
		e.because("none of its pods runs, and its status gives no cause; its controller may be behind, or not running")
		e.suspectController()
	}
}

func (e *explainer) awaitsAdmission() bool {
	g := e.Gang
	return g != nil && g.Status.State == "" && e.Now.Sub(g.CreationTimestamp.Time) <= workload.UnclaimedPatience
}

// suspectController is for a state that a working controller would have ended or explained.
func (e *explainer) suspectController() {
	e.answer.Unexplained = true
	e.offer(remedyForSilence)
}

// explainBackOff explains a failure that an unfinished job has not got over.
func (e *explainer) explainBackOff() {
	switch e.state.Transition {
	case workload.Failing:
		e.explainFailure()
		return
	case workload.Completing:
		return
	}
	left := e.Job.Kind.RetryAt(e.Job.Typed, e.Now).Sub(e.Now)
	backsOff := left > 0 && !e.state.Suspended
	if backsOff {
		roundedUp := left + time.Second - 1
		e.because("it is backing off, and tries again in %s", duration.HumanDuration(roundedUp))
	}
	if e.Failure == nil || e.Failure.Stopped {
		return
	}
	pod := e.Failure.Pod
	if restarts := tracking.Restarts(pod); restarts > 0 {
		e.because("the containers of pod %s have restarted %s", pod.Name, times(restarts))
	}
	staysFailed := tracking.Ended(pod) && e.Job.Kind.FailedPodAdvice != "" && e.state.Category() != workload.Restarting
	if staysFailed {
		e.because("a failed pod stays failed, also over a resume, unless a policy restarts it")
		e.offer(
			remedy{text: e.Job.Kind.FailedPodAdvice, needs: toDeletePods, otherwise: "have the failed pods deleted"},
		)
	}
	if staysFailed || backsOff || !tracking.Ended(pod) {
		e.explainFailure()
	}
}
