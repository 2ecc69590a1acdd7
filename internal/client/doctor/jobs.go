package doctor

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/spelling"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/kind"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/queues"
)

func (e *examination) jobs(ctx context.Context) error {
	if e.choice.Presence == nil {
		return nil
	}
	for _, view := range kinds.All.Views() {
		if err := e.readUnfinished(ctx, view); err != nil {
			return err
		}
	}
	for _, job := range e.unfinished {
		if !job.Kind.IsGroup() {
			e.examineController(job)
		}
		e.examineFields(job)
	}
	e.bypassedSets()
	e.missingQueues()
	if e.allWell() {
		e.found(OK, "all %d unfinished jobs are served as written", len(e.unfinished))
	}
	return nil
}

func (e *examination) readUnfinished(ctx context.Context, view *workload.Kind) error {
	if e.choice.Presence(view.Resource) == plan.Absent {
		return nil
	}
	return e.each(ctx, view.GroupVersionResource(), metav1.ListOptions{}, func(obj *unstructured.Unstructured) {
		job := jobs.Of(view, obj)
		ended := job.State.Finished() || job.State.Rest == workload.Ended
		if !ended && !kinds.All.StandsForAJob(view, job) {
			e.unfinished = append(e.unfinished, job)
		}
	})
}

func titleOf(job jobs.Job) string { return job.Title() + " in " + job.GetNamespace() }

func definitionOf(job jobs.Job) *kind.Definition {
	return kinds.All.Of(job.Kind.Resource.GroupVersionKind)
}

// examineController checks that some controller serves a job.
func (e *examination) examineController(job jobs.Job) {
	title := titleOf(job)
	definition := definitionOf(job)
	off := e.choice.WhyNot(definition)
	// Under another project's CRD, that project's controller may be serving it.
	ours := job.Managed() && (off == "" || e.choice.Presence(definition.Resource) == plan.Present)
	switch age := time.Since(job.GetCreationTimestamp().Time); {
	case job.Misaddressed() != "":
		e.found(Problem, "%s: %s; create the job again with that", title, job.Misaddressed())
	case job.Kind.Recurs() && !ours && e.leaves(definition):
		const stranded = "%s makes no job once its own controller has stopped, unless --kinds names %s"
		e.foundFor(definition.Title, Warning, stranded, title, definition.Name)
	case definition.External && job.Managed() && off != "":
		e.found(Problem, "%s goes around its queue, since %s are off: %s", title, definition.Name, off)
	case ours && off != "":
		e.found(Problem, "no controller serves %s: its kind is off", title)
	case ours && e.leadership == absent:
		e.found(Problem, "no controller serves %s: Muster has no leader", title)
	case job.State.Unclaimed() && age > workload.UnclaimedPatience:
		e.found(Problem, "no controller has taken up %s in %s", title, age.Round(time.Second))
	case !ours && definition.Exclusive && e.leaves(definition):
		const theirs = "%s is under another controller; let it finish before Muster takes %s"
		e.foundFor(definition.Title, Warning, theirs, title, definition.Title)
	}
	if _, queued := job.GetLabels()[gang.QueueLabel]; queued && !job.Managed() && job.Misaddressed() == "" {
		const bypasses = "%s has the label %s but is not Muster's, so it goes around the queue; " +
			"create it again with spec.managedBy"
		e.found(Warning, bypasses, title, gang.QueueLabel)
	}
}

// bypassedSets finds the JobSets in a queue whose Jobs another controller runs. A set does not show that itself.
func (e *examination) bypassedSets() {
	foreign := map[types.UID]string{}
	for _, job := range e.unfinished {
		if parent := metav1.GetControllerOf(job); parent != nil && !job.Managed() {
			foreign[parent.UID] = job.Title()
		}
	}
	for _, job := range e.unfinished {
		if child := foreign[job.GetUID()]; child != "" && definitionOf(job).Hosts(job.Typed) {
			const bypasses = "%s goes around its queue, since %s is not Muster's; " +
				"create it again with spec.managedBy in each template of a Job"
			e.found(Warning, bypasses, titleOf(job), child)
		}
	}
}

// missingQueues leaves it to the check of queues to say that they cannot be listed.
func (e *examination) missingQueues() {
	stored, err := e.storedQueues()
	if err != nil {
		return
	}
	// The controller makes these two.
	known := sets.New(queues.Root, scheduling.DefaultQueue)
	for _, queue := range stored {
		known.Insert(queue.Name)
	}
	names := sets.List(known)
	for _, job := range e.unfinished {
		name := job.Queue()
		if name != "" && !known.Has(name) && (job.Managed() || job.Kind.IsGroup()) {
			const missing = "%s names the queue %q, which does not exist. %sIt waits until the queue is made"
			e.found(Warning, missing, titleOf(job), name, spelling.DidYouMean(name, names))
		}
	}
}
