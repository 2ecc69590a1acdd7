package why

import (
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/queues"
)

func (f *Facts) readChild(ctx context.Context, client *submit.Client, defaults kinds.Defaults) error {
	if f.Job.Kind.Parent == nil || f.Job.State.Finished() {
		return nil
	}
	children, err := f.Job.Children(ctx, client.Dynamic)
	child, found := f.HeldUpAmong(children)
	if !found {
		return err
	}
	facts, err := Gather(ctx, client, child, defaults)
	f.Child = &facts
	f.noteUnreadOf(facts)
	return err
}

// HeldUpAmong picks the one of a parent's jobs to explain. There is none if the parent's own gang says it all.
func (f *Facts) HeldUpAmong(children []jobs.Job) (child jobs.Job, found bool) {
	i := slices.IndexFunc(children, func(child jobs.Job) bool {
		state := child.State
		atWork := state.Category() == workload.Running && !state.Blocked() && state.Failed == 0
		return !state.Finished() && !atWork
	})
	gangWaits := f.Gang != nil && f.Gang.Status.Message != ""
	if i < 0 || gangWaits || f.Job.State.Suspended {
		return jobs.Job{}, false
	}
	return children[i], true
}

// relaysChild reports whether a parent's cause only repeats that of the job which explainChild tells of in full.
func (e *explainer) relaysChild(blocker tracking.Blocker) bool {
	return e.Child != nil && e.Child.Job.State.Blocked() && strings.HasPrefix(blocker.Message, e.Child.Job.Title()+": ")
}

// readQueueOfRuns is for a parent that recurs, which has no gang to tell of its queue between its runs.
func (f *Facts) readQueueOfRuns(ctx context.Context, client *submit.Client) error {
	if !f.Job.Kind.Recurs() || f.Child != nil {
		return nil
	}
	stored, err := restapi.List(ctx, client.API, plan.Queues, metav1.NamespaceAll)
	if err == nil {
		f.QueueObstacle = obstacleOf(queues.NewTree(stored), f.Job.Queue())
	}
	return err
}

func obstacleOf(tree *queues.Tree, name string) tracking.Blocker {
	queue := tree.Find(name)
	if queue == nil {
		return tracking.Blocker{Reason: tracking.NoQueue, Message: "needs the queue " + name + ", which does not exist"}
	}
	return tracking.Blocker{Reason: queue.Obstacle.Reason, Message: queue.Obstacle.Message}
}

// explainChild adds what only the answer about one of a parent's jobs has.
func (e *explainer) explainChild() {
	if e.Child == nil {
		return
	}
	answer := Explain(*e.Child)
	answer.Unexplained = answer.Unexplained && len(e.answer.Causes) == 0
	for _, cause := range answer.Causes {
		if cause != Progressing && !e.said(cause) {
			e.because("%s: %s", answer.Job, cause)
		}
	}
	if len(answer.Log) == 0 {
		answer.Log = e.answer.Log
	}
	e.adopt(answer)
}

// explainSchedule tells when a parent that recurs makes its next job.
func (e *explainer) explainSchedule() {
	if !e.Job.Kind.Recurs() {
		return
	}
	if obstacle := e.QueueObstacle; obstacle.Reason != "" {
		e.because("its next job will not start, since it %s", obstacle.Message)
		e.adviseOn(obstacle)
	}
	next := e.Job.Kind.Parent.NextRun(e.Job.Typed, e.Now)
	switch overdue := e.Now.Sub(next); {
	case next.IsZero() && !e.state.Blocked():
		e.because("its schedule has no time in the next five years")
	case overdue < 0:
		e.because("its next run is at %s, in %s", next.Format(time.RFC3339), e.until(next))
	case overdue > workload.UnclaimedPatience && !e.state.Blocked():
		e.because("its run of %s has been due for %s, and has not started", next.Format(time.RFC3339), e.since(next))
		e.offer(remedyForSilence)
	}
}
