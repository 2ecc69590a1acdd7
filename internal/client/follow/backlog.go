package follow

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"muster.dev/muster/internal/client/submit"
)

// Concurrency limits how many jobs of each lane are on the cluster at once.
type Concurrency struct {
	// Annotation names a job's lane.
	Annotation string
	// Limits has the limit of each lane by name, and under "" that of every other lane. Zero means no limit.
	Limits map[string]int
}

func (c Concurrency) limit(lane string) int {
	if limit, has := c.Limits[lane]; has {
		return limit
	}
	return c.Limits[""]
}

// Add follows the job that create makes, until ctx ends. Wait makes it later if its lane is full, or if it
// follows a job that has yet to start. No change to it or its pods is missed, even if it runs and is deleted at once.
func (f *Follower) Add(ctx context.Context, item submit.Item, create func() (*unstructured.Unstructured, error)) error {
	if err := f.watch(ctx, item.Kind, item.Object.GetNamespace()); err != nil {
		return err
	}
	job := newJob(item.Kind, item.Object)
	job.Lane = item.Object.GetAnnotations()[f.options.Concurrency.Annotation]
	job.generated = item.Object.GetName() == ""
	job.create = create
	f.mu.Lock()
	job.predecessors = predecessorsOf(job, f.jobs)
	f.add(job)
	f.mu.Unlock()
	return f.submitBacklog()
}

// submitBacklog submits, in order, the jobs whose lanes have room and whose predecessors have started.
func (f *Follower) submitBacklog() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	running := map[string]int{}
	for _, job := range f.jobs {
		if f.options.FailFast && job.failed() {
			break
		}
		limit := f.options.Concurrency.limit(job.Lane)
		laneHasRoom := limit == 0 || running[job.Lane] < limit
		if !job.Submitted() && laneHasRoom && !job.awaitsPredecessor() {
			obj, err := job.create()
			if err != nil {
				return err
			}
			job.submitted = time.Now()
			f.byUID[obj.GetUID()] = job
			f.update(job, obj, false, job.submitted)
		}
		if job.underWay() {
			running[job.Lane]++
		}
	}
	return nil
}
