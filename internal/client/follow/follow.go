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
	"muster.dev/muster/internal/podlog"
)

// drainPatience bounds the wait for the output of pods, some of which may still be running.
const drainPatience = 30 * time.Second

// Options say what to show, and when to stop following.
type Options struct {
	FailFast bool
	// StallPatience is the least time for which no job may be able to progress before the run ends.
	// Zero means for ever, which suits a cluster where others can make room.
	StallPatience time.Duration
	// NodesCome is set if an autoscaler runs, so that a gang which has asked for nodes is not stalled.
	NodesCome bool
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
	// jobEnded wakes Wait before its next tick.
	jobEnded chan struct{}
	logs     logStreams

	mu      sync.Mutex
	watched map[watchKey]bool
	jobs    []*Job
	byUID   map[types.UID]*Job
	// indirect are those of the jobs that do not control their pods: groups and parents.
	indirect []*Job
	// lastProgress is when a job last got its first status, finished, or was seen to be able to progress.
	lastProgress time.Time
}

// New returns a follower without jobs.
func New(client *submit.Client, display *Display, options Options) *Follower {
	return &Follower{
		client:   client,
		display:  display,
		options:  options,
		jobEnded: make(chan struct{}, 1),
		logs: logStreams{
			containers: map[podlog.Source]*containerLog{},
			started:    map[containerRun]bool{},
			tail:       options.Tail,
		},
		watched: map[watchKey]bool{},
		byUID:   map[types.UID]*Job{},
	}
}

func (f *Follower) add(job *Job) {
	f.jobs = append(f.jobs, job)
	if job.kind.IsGroup() || job.kind.Parent != nil {
		f.indirect = append(f.indirect, job)
	}
}

func (f *Follower) onJob(obj *unstructured.Unstructured, deleted bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	job := f.byUID[obj.GetUID()]
	if job == nil {
		return
	}
	f.update(job, obj, deleted, time.Now())
	if job.finished() {
		select {
		case f.jobEnded <- struct{}{}:
		default:
		}
	}
}

// update takes in a new version of a job. The caller holds the lock.
func (f *Follower) update(job *Job, obj *unstructured.Unstructured, deleted bool, now time.Time) {
	before := job.State
	job.update(obj, deleted, now)
	if before.Unclaimed() || before.Outcome != job.State.Outcome {
		f.lastProgress = now
	}
}

func (f *Follower) onPod(ctx context.Context, pod *corev1.Pod, justEnded, deleted bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	followed := f.jobsOf(pod)
	if len(followed) == 0 {
		return
	}
	for _, job := range followed {
		news := job.observePod(pod, justEnded, deleted)
		if news != "" && !f.options.Quiet {
			f.display.Notice("%s: %s", job.Title(), news)
		}
	}
	if pod.Status.Phase == corev1.PodSucceeded {
		f.display.tails.Forget(pod.UID)
	}
	if f.options.StreamLogs {
		f.logs.follow(ctx, f.client.Typed, pod, f.display)
	}
}

// jobsOf returns the pod's job, its group and its job's parent, as far as they are followed. The caller holds the lock.
func (f *Follower) jobsOf(pod *corev1.Pod) (followed []*Job) {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && f.byUID[owner.UID] != nil {
		followed = append(followed, f.byUID[owner.UID])
	}
	for _, job := range f.indirect {
		if job.kind.Owns(job.Object, pod) {
			followed = append(followed, job)
		}
	}
	return followed
}

// Wait returns when all jobs have finished, none can progress, or one has failed under
// FailFast. If ctx ends first, it returns the cause.
func (f *Follower) Wait(ctx context.Context) error {
	defer f.display.setBars(nil)
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for {
		done := f.review(time.Now())
		if done {
			return nil
		}
		if err := f.submitBacklog(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
		case <-f.jobEnded:
		}
	}
}

// review shows the progress, and decides whether the run is over.
func (f *Follower) review(now time.Time) (done bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.options.Quiet {
		f.showProgress(now)
	}
	allFinished := !slices.ContainsFunc(f.jobs, func(job *Job) bool { return !job.finished() })
	if allFinished || (f.options.FailFast && slices.ContainsFunc(f.jobs, (*Job).failed)) {
		return true
	}
	if f.options.StallPatience == 0 {
		return false
	}
	stall := findStall(f.jobs, now, f.options)
	if stall == nil {
		f.lastProgress = now
		return false
	}
	if now.Sub(f.lastProgress) < stall.patience(f.options.StallPatience) {
		return false
	}
	for job, cause := range stall.causes {
		job.Stall = cause
	}
	return true
}

// Finish stops taking in changes, waits a while for the output of pods, and returns the jobs in the order of Add.
func (f *Follower) Finish(ctx context.Context) []*Job {
	f.detach(ctx)
	ctx, cancel := context.WithTimeout(ctx, drainPatience)
	defer cancel()
	f.explainSilence(ctx)
	f.logs.drain(ctx)
	return f.jobs
}

// FinishLogs is Finish for a reader who may be slow, and wants every line. It reports whether all could be read.
func (f *Follower) FinishLogs(ctx context.Context) (complete bool) {
	f.detach(ctx)
	f.logs.drain(ctx)
	return !f.logs.failed.Load()
}

func (f *Follower) detach(ctx context.Context) {
	f.catchUp(ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.byUID = nil
	f.indirect = nil
}
