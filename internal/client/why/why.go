// Package why says why a job waits or has failed, and what would help. Only Gather makes requests.
package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/terminal"
)

// Answer is the explanation of a job.
type Answer struct {
	Namespace string            `json:"namespace"`
	Job       string            `json:"job"`
	State     workload.Category `json:"state"`
	Summary   string            `json:"summary"`
	Causes    []string          `json:"causes,omitempty"`
	// Log belongs to the last cause.
	Log    []string `json:"log,omitempty"`
	Advice []string `json:"advice,omitempty"`
	Unread []string `json:"unread,omitempty"`
}

func (a Answer) String() string {
	text := a.Summary
	for _, part := range []struct {
		prefix string
		lines  []string
	}{{prefix: "  ", lines: a.Causes}, {prefix: "  | ", lines: a.Log}, {prefix: "Not known: ", lines: a.Unread}, {prefix: "What would help: ", lines: a.Advice}} {
		for _, line := range part.lines {
			text += "\n" + part.prefix + terminal.Plain(line)
		}
	}
	return text
}

type explaining struct {
	Facts
	Answer
	state workload.State
}

// Explain answers from the facts alone.
func Explain(f Facts) Answer {
	e := &explaining{Facts: f, state: f.Job.State}
	e.Answer = Answer{
		Namespace: f.Job.GetNamespace(),
		Job:       f.Job.Title(),
		State:     e.state.Category(),
		Summary:   e.summary(),
		Unread:    f.Unread,
	}
	switch e.state.Outcome {
	case workload.Failed:
		e.because(e.state.Message, adviceOn(e.state.Reason))
		e.Causes = append(e.Causes, e.state.Notes...)
		e.failure()
	case workload.Unfinished:
		e.hold()
		e.pods()
		e.failed()
		if len(e.Causes) == 0 {
			e.because("nothing holds it up", "")
		}
	}
	return e.Answer
}

func (e *explaining) because(cause, advice string) {
	if cause != "" {
		e.Causes = append(e.Causes, cause)
	}
	if advice != "" && !slices.Contains(e.Advice, advice) {
		e.Advice = append(e.Advice, advice)
	}
}

func (e *explaining) summary() string {
	s := e.state
	job := e.Facts.Job
	took := duration.HumanDuration(cmp.Or(s.Ended, e.Now).Sub(job.GetCreationTimestamp().Time))
	text := fmt.Sprintf("%s is %s, %s after it was submitted", job.Title(), strings.ToLower(string(s.Category())), took)
	if s.Outcome != workload.Unfinished {
		text = fmt.Sprintf("%s %s after %s", job.Title(), strings.ToLower(string(s.Category())), took)
	}
	if s.Outcome == workload.Failed && s.Reason != "" {
		text += " (" + terminal.Plain(s.Reason) + ")"
	}
	if s.Uncounted || s.Active+s.Succeeded+s.Failed == 0 {
		return text
	}
	return text + ": " + s.Counts()
}

// hold explains what keeps the job as a whole from starting pods.
func (e *explaining) hold() {
	switch s := e.state; {
	case s.Suspended:
		e.because(
			cmp.Or(s.Blocker.Message, "it is being suspended"),
			"run 'muster resume "+e.Facts.Job.Reference()+"' when it is to go on",
		)
	case e.Gang != nil && e.Gang.Status.Message != "":
		e.place()
		e.because(fmt.Sprintf("its gang of %d pods: %s", e.Gang.Spec.Size, e.Gang.Status.Message), "")
		if !e.gangNeverFits() {
			e.because("", adviceOn(e.Gang.Status.Reason))
		}
	case strings.Contains(s.Blocker.Message, "must specify"):
		e.because(s.Blocker.Message, "give every container the requests and limits that the quota names")
	case strings.Contains(s.Blocker.Message, "quota"):
		e.because(s.Blocker.Message, adviceOn("Quota"))
	case s.Unclaimed() && e.Now.Sub(e.Facts.Job.GetCreationTimestamp().Time) > workload.UnclaimedPatience:
		e.because("no controller has taken it up", "run 'muster doctor'")
	case s.Unclaimed():
		e.because("its controller has yet to look at it", "")
	default:
		e.because(s.Blocker.Message, "")
	}
}

func (e *explaining) place() {
	if e.Queue == nil {
		return
	}
	line := e.Queue.Waiting
	if i := slices.IndexFunc(line, func(w jobs.Waiter) bool { return w.UID == e.Facts.Job.GetUID() }); i >= 0 {
		e.because(
			fmt.Sprintf(
				"it is number %d of %d waiting in the queue %s, which runs %d",
				i+1,
				len(line),
				e.Queue.Name,
				e.Queue.Running,
			),
			"",
		)
	}
}

// pods names the first that is stuck, since a job's pods are much alike.
func (e *explaining) pods() {
	stuck := slices.DeleteFunc(slices.Clone(e.Pods), func(pod *corev1.Pod) bool {
		cause := PodCause(e.state, pod, e.Now)
		return tracking.Ended(pod) || cause == "" || cause == e.state.Blocker.Message
	})
	if len(stuck) == 0 {
		return
	}
	e.because(PodCause(e.state, stuck[0], e.Now), "")
	if unschedulable(stuck[0]) {
		e.shortages(stuck[0])
	}
	if len(stuck) > 1 {
		e.because(fmt.Sprintf("%d of its pods are held up", len(stuck)), "")
	}
}

// failed effect explains a failure that the job has not got over.
func (e *explaining) failed() {
	left := e.Facts.Job.Kind.RetryAt(e.Facts.Job.Typed, e.Now).Sub(e.Now)
	waits := left > 0 && !e.state.Suspended
	if waits {
		e.because(
			fmt.Sprintf("it is backing off, and tries again in %s", duration.HumanDuration(left+time.Second-1)),
			"",
		)
	}
	if e.Failure == nil || e.Failure.Stopped {
		return
	}
	if restarts := tracking.Restarts(e.Failure.Pod); restarts > 0 {
		e.because(fmt.Sprintf("the containers of pod %s have restarted %d times", e.Failure.Pod.Name, restarts), "")
	}
	switch lasting := e.Facts.Job.Kind.Resource == plan.VolcanoJobs.Resource && tracking.Ended(e.Failure.Pod); {
	case lasting:
		e.because(
			"a failed pod stays failed, also over a resume, unless a policy restarts it",
			"delete the failed pods to run them again; the policy {event: PodFailed, action: RestartJob} restarts all by itself",
		)
		e.failure()
	case waits || !tracking.Ended(e.Failure.Pod):
		e.failure()
	}
}

func (e *explaining) failure() {
	if e.Failure == nil {
		if e.state.Failed > 0 {
			e.because("its failed pods have been deleted, and their output with them", "")
		}
		return
	}
	e.because(
		e.Failure.String(),
		cmp.Or(adviceOn(e.Failure.Exit.Reason), "read all the output with 'muster logs "+e.Facts.Job.Reference()+"'"),
	)
	e.Answer.Log = e.Facts.Log
}

// adviceOn takes the reason of a gang, a job or a container.
func adviceOn(reason string) string {
	return map[string]string{
		"NoRoom":           "ask for less, add nodes, or wait for other work to end",
		"Queued":           "wait, or give the job a higher priority; 'muster queues' shows who is ahead",
		"QueueLimit":       "ask for less, raise the queue's spec.capability, or use another queue",
		"QueueClosed":      "open the queue, or use another",
		"NoQueue":          "create the queue, or use one that 'muster queues' shows",
		"Quota":            "ask for less, raise the quota, or wait for other pods of the namespace to end",
		"DeadlineExceeded": "raise spec.activeDeadlineSeconds",
		"TimeoutErrored":   "raise spec.timeoutSeconds",
		"PoolError":        "label nodes for that pool, or name a pool that exists",
		"StartError":       "correct the container's command, or its image",
		"OOMKilled":        "raise the container's memory limit",
	}[reason]
}
