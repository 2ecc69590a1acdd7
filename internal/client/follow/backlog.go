package follow

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/kinds/workload"
)

// Concurrency limits how many jobs of each lane are on the cluster at once.
type Concurrency struct {
	// Annotation names a job's lane.
	Annotation string
	// Limits has those of lanes by name, and under "" that of each other lane. No limit is 0.
	Limits map[string]int
}

func (c Concurrency) limit(lane string) int {
	if limit, has := c.Limits[lane]; has {
		return limit
	}
	return c.Limits[""]
}

// Add follows the job that create makes, until ctx ends. If its lane is full, Wait makes it later.
// No change to it or its pods is missed, even if it runs and is deleted at once.
func (f *Follower) Add(ctx context.Context, item submit.Item, create func() (*unstructured.Unstructured, error)) error {
	if err := f.watch(ctx, item.Kind, item.Object.GetNamespace()); err != nil {
		return err
	}
	job := newJob(item.Kind, item.Object)
	job.Lane = item.Object.GetAnnotations()[f.options.Concurrency.Annotation]
	job.create = create
	f.mu.Lock()
	f.jobs = append(f.jobs, job)
	f.mu.Unlock()
	return f.submitBacklog()
}

func (f *Follower) submitBacklog() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	running := map[string]int{}
	for _, job := range f.jobs {
		if f.options.FailFast && job.State.Outcome == workload.Failed {
			break
		}
		if limit := f.options.Concurrency.limit(
			job.Lane,
		); !job.Submitted() &&
			(limit == 0 || running[job.Lane] < limit) {
			obj, err := job.create()
			if err != nil {
				return err
			}
			job.submitted, f.byUID[obj.GetUID()] = time.Now(), job
			job.update(obj, false, job.submitted)
		}
		if job.underWay() {
			running[job.Lane]++
		}
	}
	return nil
}
