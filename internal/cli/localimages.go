package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"muster.dev/muster/internal/client/follow"
	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/local/image"
	"muster.dev/muster/internal/local/profile"
)

// prepareImages does nothing without --images. With it, it checks the machine and loads the archives.
func (f *localFlags) prepareImages(ctx context.Context, display image.Display) error {
	if !f.pods.Images {
		return nil
	}
	if err := requireImageSupport(ctx); err != nil {
		return err
	}
	store, err := openImageStore(image.Options{Display: display, CheckOnce: !f.lasting})
	if err != nil {
		return err
	}
	for _, archive := range f.archives {
		names, err := store.Load(ctx, archive)
		if err != nil {
			return cmp.Or(context.Cause(ctx), usageError("%w", err))
		}
		display.Notice("From %s: %s", archive, strings.Join(names, ", "))
	}
	f.pull = store.Pull
	return nil
}

// adviseImages points to --images if a job or its pods have failed on this machine's programs, and names an image.
func (r *run) adviseImages(followed []*follow.Job) {
	if r.remote() || r.local.pods.Images || r.local.simulate {
		return
	}
	if slices.ContainsFunc(followed, failedOutsideItsImage) {
		r.display.Notice("The pods ran this machine's programs. To run them in their images, pass --images.")
	}
}

func failedOutsideItsImage(job *follow.Job) bool {
	failing := job.State.Outcome == workload.Unfinished && job.State.Failed+job.State.Retries > 0
	if job.State.Outcome != workload.Failed && !failing {
		return false
	}
	for _, set := range jobs.PodSetsOf(job.Object) {
		for _, container := range set.Containers() {
			if container.Image != profile.NoImage {
				return true
			}
		}
	}
	return false
}
