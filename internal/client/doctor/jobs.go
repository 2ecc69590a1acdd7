package doctor

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/client/inventory"
	"muster.dev/muster/internal/client/workload"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/schedule/admission"
	"muster.dev/muster/internal/schedule/gang"
)

func (e *examination) jobs(ctx context.Context) error {
	jobs, err := inventory.List(ctx, e.Dynamic, inventory.Query{})
	if err != nil || e.choice.Presence == nil {
		return err
	}
	jobs = slices.DeleteFunc(jobs, func(j inventory.Job) bool { return j.State.Outcome != workload.Unfinished })
	before := len(e.findings)
	for _, job := range jobs {
		e.examineJob(job)
	}
	if len(e.findings) == before {
		e.found(OK, "all %d unfinished jobs are served as written", len(jobs))
	}
	return nil
}

func (e *examination) examineJob(job inventory.Job) {
	title := job.Title() + " in " + job.GetNamespace()
	resource := job.Kind.Resource
	off := e.choice.WhyNot(kinds.NameOf(resource))
	// Under another project's CRD, that project's controller may be serving it.
	ours := workload.Managed(job.Typed) && (off == "" || e.choice.Presence(resource) == kinds.Present)
	switch age := time.Since(job.GetCreationTimestamp().Time); {
	case ours && off != "":
		e.found(Problem, "no controller serves %s: its kind is off", title)
	case ours && !e.led:
		e.found(Problem, "no controller serves %s: Muster has no leader", title)
	case job.State.Unclaimed() && age > workload.UnclaimedPatience:
		e.found(Problem, "no controller has taken up %s in %s", title, age.Round(time.Second))
	}
	if _, queued := job.GetLabels()[gang.QueueLabel]; queued && !workload.Managed(job.Typed) {
		e.found(
			Warning,
			"%s has the label %s but is not Muster's, so it goes around the queue; create it again with spec.managedBy",
			title,
			gang.QueueLabel,
		)
	}
	for _, problem := range workload.ProblemsOf(job.Unstructured) {
		e.found(Warning, "%s: %s: %s", title, problem.Field, problem.Text)
	}
	if why := plan.Unreadable(job.Typed); why != "" {
		e.found(Problem, "%s: %s", title, why)
	}
}

func (e *examination) queues(ctx context.Context) error {
	queues, err := restapi.List(ctx, e.API, plan.Queues, metav1.NamespaceAll)
	if apierrors.IsNotFound(err) {
		return nil
	}
	for _, queue := range queues {
		for _, field := range admission.IgnoredFields(queue) {
			e.found(Warning, "the queue %s has %s, which Muster does not honour", queue.GetName(), field)
		}
	}
	return err
}
