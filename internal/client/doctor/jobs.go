package doctor

import (
	"context"
	"slices"
	"time"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/gang"
)

func (e *examination) jobs(ctx context.Context) error {
	found, err := jobs.List(ctx, e.Dynamic, jobs.Query{})
	if err != nil || e.choice.Presence == nil {
		return err
	}
	found = slices.DeleteFunc(found, func(j jobs.Job) bool { return j.State.Finished() })
	before := len(e.findings)
	for _, job := range found {
		e.examineJob(job)
	}
	if len(e.findings) == before {
		e.found(OK, "all %d unfinished jobs are served as written", len(found))
	}
	return nil
}

func (e *examination) examineJob(job jobs.Job) {
	title := job.Title() + " in " + job.GetNamespace()
	resource := job.Kind.Resource
	off := e.choice.WhyNot(kinds.All.Of(resource.GroupVersionKind))
	// Under another project's CRD, that project's controller may be serving it.
	ours := job.Managed() && (off == "" || e.choice.Presence(resource) == plan.Present)
	switch age := time.Since(job.GetCreationTimestamp().Time); {
	case ours && off != "":
		e.found(Problem, "no controller serves %s: its kind is off", title)
	case ours && !e.hasLeader:
		e.found(Problem, "no controller serves %s: Muster has no leader", title)
	case job.State.Unclaimed() && age > workload.UnclaimedPatience:
		e.found(Problem, "no controller has taken up %s in %s", title, age.Round(time.Second))
	}
	if _, queued := job.GetLabels()[gang.QueueLabel]; queued && !job.Managed() {
		const bypasses = "%s has the label %s but is not Muster's, so it goes around the queue; " +
			"create it again with spec.managedBy"
		e.found(Warning, bypasses, title, gang.QueueLabel)
	}
	for _, problem := range jobs.ProblemsOf(job.Unstructured) {
		e.found(Warning, "%s: %s: %s", title, problem.Field, problem.Text)
	}
	if why := plan.Unreadable(job.Typed); why != "" {
		e.found(Problem, "%s: %s", title, why)
	}
}
