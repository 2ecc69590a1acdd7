package audit

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	flow "volcano.sh/apis/pkg/apis/flow/v1alpha1"
)

// parents checks the CronJobs and JobFlows whose whole life is in the history.
type parents struct {
	*findings
	broods  map[types.UID]*brood
	inOrder []*brood
	jobs    map[types.UID]*childLife
}

func newParents(f *findings) *parents {
	return &parents{findings: f, broods: map[types.UID]*brood{}, jobs: map[types.UID]*childLife{}}
}

// brood is a parent with all the Volcano Jobs that were made for it.
type brood struct {
	*findings
	jobWrites
	jobs  []*childLife
	rules parentRules
}

// parentRules are those of one kind of parent.
type parentRules interface {
	// observe sees each write of the parent.
	observe(w *Write)
	// started sees a job at the write that lets it start.
	started(job *childLife)
	settled(now time.Time)
}

// childLife is what the history has shown of a parent's job so far.
type childLife struct {
	*volcano.Job
	brood *brood
	// start is nil for as long as the job's start is withheld.
	last, start *Write
}

func (c *childLife) deleted() bool { return c.DeletionTimestamp != nil || c.last.Change == Removed }

// owned is false once the job has been deleted or orphaned.
func (c *childLife) owned() bool {
	return !c.deleted() && controllerUID(c) == c.brood.last.Object.GetUID()
}

func (c *childLife) endedAs(phases ...volcano.JobPhase) bool {
	return slices.Contains(phases, c.Status.State.Phase)
}

func (c *childLife) unfinished() bool {
	return c.owned() && !c.endedAs(volcano.Completed, volcano.Failed, volcano.Terminated)
}

func (p *parents) observe(w *Write) {
	switch obj := w.Object.(type) {
	case *volcano.CronJob:
		p.observeParent(w, newCronRules)
	case *flow.JobFlow:
		p.observeParent(w, newFlowRules)
	case *volcano.Job:
		p.observeJob(w, obj)
	case *corev1.Pod:
		if job := p.jobs[controllerUID(obj)]; job != nil && job.start == nil && w.Change == Added {
			p.about(job.last, w)(NoSurplusPod, "pod %s was made while the start of its job was withheld", obj.Name)
		}
	}
}

func (p *parents) observeParent(w *Write, rulesFor func(*brood) parentRules) {
	uid := w.Object.GetUID()
	if w.Change == Added {
		b := &brood{findings: p.findings}
		b.rules = rulesFor(b)
		p.broods[uid] = b
		p.inOrder = append(p.inOrder, b)
	}
	if b := p.broods[uid]; b != nil {
		b.advance(w)
		b.rules.observe(w)
	}
}

func (p *parents) observeJob(w *Write, obj *volcano.Job) {
	if b := p.broods[controllerUID(obj)]; b != nil && w.Change == Added {
		b.checkCreate(w)
		p.jobs[obj.UID] = &childLife{brood: b}
		b.jobs = append(b.jobs, p.jobs[obj.UID])
	}
	job := p.jobs[obj.UID]
	if job == nil {
		return
	}
	job.Job = obj
	job.last = w
	withheld := metav1.HasAnnotation(obj.ObjectMeta, "muster.dev/start-withheld") && controllerUID(obj) != ""
	if job.start != nil || withheld {
		return
	}
	if job.owned() {
		job.brood.checkStart(job)
	}
	job.start = w
}

// ranAs returns the job of a name that has started, or nil. The name stands for a step, or for a scheduled time.
func (b *brood) ranAs(name string) *childLife {
	for _, job := range b.jobs {
		if job.Name == name && job.start != nil {
			return job
		}
	}
	return nil
}

func (b *brood) checkCreate(w *Write) {
	name := w.Object.GetName()
	twin := b.ranAs(name)
	if twin == nil {
		return
	}
	if report := b.about(b.last, twin.last, w); w.sentBefore(twin.last) {
		report(LateCreate, "job %s landed after its twin was gone", name)
	} else {
		report(NoSurplusPod, "job %s was made again, and was not sent before its twin was gone", name)
	}
}

func (b *brood) checkStart(job *childLife) {
	if twin := b.ranAs(job.Name); twin != nil {
		b.about(b.last, twin.start, job.last)(NoSurplusPod, "job %s was started a second time", job.Name)
	}
	b.rules.started(job)
}

// givesCause reports whether the parent says why it waits.
func (b *brood) givesCause() bool { return b.last.Object.GetAnnotations()[causeAnnotation] != "" }

const causeAnnotation = "muster.dev/cause"

func (p *parents) settled(now time.Time) {
	for _, b := range those(p.inOrder, func(b *brood) bool { return !b.leaving() }) {
		for _, job := range those(b.jobs, (*childLife).owned) {
			kept := metav1.HasAnnotation(job.ObjectMeta, "muster.dev/expiry-withheld") && !job.unfinished()
			if job.start == nil || kept {
				b.about(b.last, job.last)(ItSettles, "job %s stays withheld by its owner", job.Name)
			}
		}
		b.rules.settled(now)
	}
}
