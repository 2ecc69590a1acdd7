package follow

import (
	"context"
	"time"

	"muster.dev/muster/internal/client/jobs"
)

// Attach follows jobs that exist already, until ctx ends. It must come before Add.
func (f *Follower) Attach(ctx context.Context, found []jobs.Job) error {
	for _, existing := range found {
		job := newJob(existing.Kind, existing.Unstructured)
		job.typed = existing.Typed
		job.submitted = existing.GetCreationTimestamp().Time
		f.add(job)
		f.byUID[existing.GetUID()] = job
	}
	for _, existing := range found {
		if err := f.watch(ctx, existing.Kind, existing.GetNamespace()); err != nil {
			return err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.logs.tail = nil
	for i, job := range f.jobs {
		if job.Object == found[i].Unstructured {
			// It was gone before the watch began.
			job.update(job.Object, true, time.Now())
		}
		if job.finished() && !job.State.Ended.IsZero() {
			job.ended = job.State.Ended
		}
	}
	return nil
}
