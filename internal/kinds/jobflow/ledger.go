package jobflow

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	flow "volcano.sh/apis/pkg/apis/flow/v1alpha1"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/child"
	"muster.dev/muster/internal/kinds/decision"
	"muster.dev/muster/internal/kinds/volcanojob"
)

// maxRecords leaves room for the steps that an edit has taken out of the spec.
const maxRecords = 4 * maxSteps

// ledger is what a flow's status has no field for.
type ledger struct {
	// Steps has, by name, those that have had their job. An entry is never removed.
	Steps   map[string]record `json:"steps"`
	Verdict *verdict          `json:"verdict,omitempty"`
}

// record is the one job of a step. It never changes once it has an outcome.
type record struct {
	// UID is empty if the record was rebuilt from the status.
	UID types.UID `json:"uid,omitempty"`
	// Outcome is the job's final phase, or lost.
	Outcome volcano.JobPhase `json:"outcome,omitempty"`
}

// lost is the outcome of a job that was deleted before it finished.
const lost volcano.JobPhase = "Deleted"

func (p *pass) loadLedger() (err error) {
	p.ledger, err = decision.LoadLedger(&p.Pass, p.flow, p.checkLedger, p.rebuildLedger)
	return err
}

func (p *pass) checkLedger(l ledger) error {
	if l.Steps == nil {
		return errors.New("it has no steps")
	}
	if err := decision.CheckCount("the number of steps", len(l.Steps), maxRecords); err != nil {
		return err
	}
	for _, step := range slices.Sorted(maps.Keys(l.Steps)) {
		outcome := l.Steps[step].Outcome
		known := outcome == "" || outcome == lost || volcanojob.Final(outcome)
		if !known || checkJobName(jobName(p.flow, step)) != nil {
			return fmt.Errorf("the step %.64q has an impossible name or outcome", step)
		}
	}
	if l.Verdict == nil {
		return nil
	}
	if !final(l.Verdict.Phase) {
		return fmt.Errorf("its verdict has the phase %.64q", l.Verdict.Phase)
	}
	return cmp.Or(
		decision.CheckTime("the time of its verdict", l.Verdict.At, p.Now),
		decision.CheckCount("the length of its verdict", len(l.Verdict.Message), tracking.LongestMessage),
	)
}

// rebuildLedger also takes over a flow that Volcano has begun.
func (p *pass) rebuildLedger() ledger {
	l := ledger{Steps: map[string]record{}}
	for _, job := range p.flow.Status.JobStatusList {
		step, named := stepOf(p.flow, job.Name)
		if !named || len(l.Steps) == maxRecords {
			continue
		}
		l.Steps[step] = record{}
		if volcanojob.Final(job.State) {
			l.Steps[step] = record{Outcome: job.State}
		}
	}
	if phase := p.flow.Status.State.Phase; final(phase) {
		l.Verdict = &verdict{Phase: phase}
	}
	return l
}

func jobName(f *flow.JobFlow, step string) string { return f.Name + "-" + step }

// stepOf reports whether a job is named as that of a step.
func stepOf(f *flow.JobFlow, job string) (step string, named bool) {
	step, named = strings.CutPrefix(job, f.Name+"-")
	return step, named && checkJobName(job) == nil
}

// recordOutcomes notes the jobs that have finished or gone, and those that have started without a record.
func (p *pass) recordOutcomes() {
	alive := map[string]bool{}
	for _, job := range p.jobs {
		step, named := stepOf(p.flow, job.Name)
		r := p.ledger.Steps[step]
		if r.UID == "" && !child.Withheld(job) {
			r.UID = job.UID
		}
		if !named || r.UID != job.UID {
			continue
		}
		r.Outcome = cmp.Or(r.Outcome, outcomeOf(job))
		p.ledger.Steps[step] = r
		alive[step] = true
	}
	for _, step := range slices.Sorted(maps.Keys(p.ledger.Steps)) {
		if r := p.ledger.Steps[step]; r.Outcome == "" && !alive[step] {
			p.Require(child.ConfirmGone(p.View, p.Sibling(jobName(p.flow, step))))
			p.ledger.Steps[step] = record{UID: r.UID, Outcome: lost}
		}
	}
}

func outcomeOf(job *volcano.Job) volcano.JobPhase {
	switch phase := job.Status.State.Phase; {
	case volcanojob.Final(phase):
		return phase
	case job.DeletionTimestamp != nil:
		return lost
	default:
		return ""
	}
}

// recordOf returns a job's record, unless the job is not the one of any step.
func (p *pass) recordOf(job *volcano.Job) (r record, recorded bool) {
	step, _ := stepOf(p.flow, job.Name)
	r = p.ledger.Steps[step]
	return r, r.UID == job.UID
}

// jobOf returns nil unless a step's job exists.
func (p *pass) jobOf(step string) *volcano.Job {
	job := p.namesakeOf(step)
	if job == nil || job.UID != p.ledger.Steps[step].UID {
		return nil
	}
	return job
}
