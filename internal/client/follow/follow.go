// Package follow watches jobs to their end, and tells the user how they are doing.
package follow

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/kinds/workload"
)

// drainPatience bounds the wait for the output of pods, some of which may still be running.
const drainPatience = 30 * time.Second

// Options say when to stop following.
type Options struct {
	FailFast bool
	// StallPatience is how long no job may be able to progress before the run ends.
	// Zero means for ever, which suits a cluster where others can make room.
	StallPatience time.Duration
	// StreamLogs fetches the pods' output from the API server.
	StreamLogs bool
	// Tail, if set, limits the earlier output of containers that have started before the follower.
	Tail *int64
	// Quiet leaves out the progress.
	Quiet       bool
	Concurrency Concurrency
}

// Follower follows the jobs of one run.
type Follower struct {
	client  *submit.Client
	display *Display
	options Options
	changed chan struct{}
	logs    logStreams

	mu      sync.Mutex
	watched map[watchKey]bool
	jobs    []*Job
	byUID   map[types.UID]*Job
}

// New returns a follower without jobs.
func New(client *submit.Client, display *Display, options Options) *Follower {
	return &Follower{
		client: client, display: display, options: options, changed: make(chan struct{}, 1),
		logs:    logStreams{tail: options.Tail, since: time.Now().Truncate(time.Second)},
		watched: map[watchKey]bool{}, byUID: map[types.UID]*Job{},
	}
}

func (f *Follower) onJob(obj *unstructured.Unstructured, deleted bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if job := f.byUID[obj.GetUID()]; job != nil {
		job.update(obj, deleted, time.Now())
		if job.finished() {
			select {
			case f.changed <- struct{}{}:
			default:
			}
		}
	}
}

func (f *Follower) onPod(ctx context.Context, pod *corev1.Pod, justEnded, deleted bool) {
	owner := metav1.GetControllerOfNoCopy(pod)
	f.mu.Lock()
	defer f.mu.Unlock()
	if owner == nil || f.byUID[owner.UID] == nil {
		return
	}
	job := f.byUID[owner.UID]
	if news := job.observePod(pod, justEnded, deleted); news != "" && !f.options.Quiet {
		f.display.Notice("%s: %s", job.Title(), news)
	}
	if pod.Status.Phase == corev1.PodSucceeded {
		f.display.tails.Forget(pod.UID)
	}
	if f.options.StreamLogs {
		f.logs.follow(ctx, f.client.Typed, pod, f.display)
	}
}

// Wait returns when all jobs have finished, none can progress, or one has failed under
// FailFast. If ctx ends first, it returns the cause.
func (f *Follower) Wait(ctx context.Context) error {
	defer f.display.setBars(nil)
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	lastMoving := time.Now()
	for {
		if f.review(time.Now(), &lastMoving) {
			return nil
		}
		if err := f.submitBacklog(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
		case <-f.changed:
		}
	}
}

func (f *Follower) review(now time.Time, lastMoving *time.Time) (done bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.options.Quiet {
		f.showProgress(now)
	}
	failed := func(j *Job) bool { return j.State.Outcome == workload.Failed }
	if !slices.ContainsFunc(f.jobs, func(j *Job) bool { return !j.finished() }) ||
		(f.options.FailFast && slices.ContainsFunc(f.jobs, failed)) {
		return true
	}
	causes := stalls(f.jobs, now)
	if len(causes) == 0 || f.options.StallPatience == 0 {
		*lastMoving = now
		return false
	}
	if now.Sub(*lastMoving) < f.options.StallPatience {
		return false
	}
	for job, cause := range causes {
		job.Stall = cause
	}
	return true
}

// Finish stops taking in changes, waits a while for the output of pods, and returns the jobs in the order of Add.
func (f *Follower) Finish(ctx context.Context) []*Job {
	f.detach(ctx)
	ctx, cancel := context.WithTimeout(ctx, drainPatience)
	defer cancel()
	f.logs.drain(ctx)
	return f.jobs
}

// FinishLogs is Finish for a reader who may be slow, and wants every line. It reports whether all could be read.
func (f *Follower) FinishLogs(ctx context.Context) bool {
	f.detach(ctx)
	f.logs.drain(ctx)
	return !f.logs.failed.Load()
}

func (f *Follower) detach(ctx context.Context) {
	f.catchUp(ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.byUID = nil
}
