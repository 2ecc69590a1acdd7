package audit

import (
	"reflect"
	"slices"
	"time"

	"k8s.io/utils/ptr"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	flow "volcano.sh/apis/pkg/apis/flow/v1alpha1"

	"muster.dev/muster/internal/core/plan"
)

// jobFlows is declared here too, since the auditor imports no kind.
var jobFlows = plan.Declare[flow.JobFlow](flow.SchemeGroupVersion.WithKind("JobFlow"), "jobflows").
	Custom(flow.AddToScheme)

// flowRules are those of one JobFlow.
type flowRules struct {
	*brood
	flow *flow.JobFlow
	// specs has each list of steps that the flow has had. A decision is stored some writes before it shows.
	specs revisions[[]flow.Flow]
}

func newFlowRules(b *brood) parentRules { return &flowRules{brood: b} }

func (f *flowRules) observe(w *Write) {
	f.flow = w.Object.(*flow.JobFlow)
	f.specs.add(f.flow.Spec.Flows, func(a, b []flow.Flow) bool { return reflect.DeepEqual(a, b) })
	phase := f.flow.Status.State.Phase
	if f.end != nil {
		if verdict := f.end.Object.(*flow.JobFlow).Status.State.Phase; phase != verdict {
			f.about(f.end, w)(VerdictsStand, "the flow went from %s to %s", verdict, phase)
		}
		return
	}
	if phase != flow.Succeed && phase != flow.Failed {
		return
	}
	f.end = w
	switch {
	case phase == flow.Succeed && !slices.ContainsFunc(f.specs.values, f.allCompleted):
		f.about(w)(VerdictsStand, "the flow succeeded before all its steps had completed")
	case phase == flow.Failed && !slices.ContainsFunc(f.jobs, (*childLife).mayFailItsFlow):
		f.about(w)(VerdictsStand, "the flow failed, and none of its jobs had failed or gone")
	}
}

// mayFailItsFlow is true of a job that was deleted right after its success, before its flow could record that.
func (c *childLife) mayFailItsFlow() bool {
	return !c.owned() || c.endedAs(volcano.Failed, volcano.Terminated)
}

func (f *flowRules) jobOf(step string) *childLife { return f.ranAs(f.flow.Name + "-" + step) }

func (f *flowRules) completed(step string) bool {
	job := f.jobOf(step)
	return job != nil && job.endedAs(volcano.Completed)
}

func (f *flowRules) allCompleted(steps []flow.Flow) bool {
	return !slices.ContainsFunc(steps, func(step flow.Flow) bool { return !f.completed(step.Name) })
}

func (f *flowRules) due(step flow.Flow) bool {
	targets := ptr.Deref(step.DependsOn, flow.DependsOn{}).Targets
	return len(those(targets, f.completed)) == len(targets)
}

func (f *flowRules) started(job *childLife) {
	isDue := func(step flow.Flow) bool { return job.Name == f.flow.Name+"-"+step.Name && f.due(step) }
	if !slices.ContainsFunc(slices.Concat(f.specs.values...), isDue) {
		f.about(f.last, job.last)(NoSurplusPod, "job %s was started before its targets had completed", job.Name)
	}
}

func (f *flowRules) settled(time.Time) {
	report := f.about(f.last)
	if f.end != nil {
		swept := f.flow.Status.State.Phase == flow.Succeed && f.flow.Spec.JobRetainPolicy == flow.Delete
		if left := those(f.jobs, (*childLife).owned); swept && len(left) > 0 {
			report(ItSettles, "job %s outlasts a flow that is to delete its jobs", left[0].Name)
		}
		return
	}
	steps := f.flow.Spec.Flows
	failed := those(steps, func(step flow.Flow) bool {
		job := f.jobOf(step.Name)
		return job != nil && !job.unfinished() && !f.completed(step.Name)
	})
	unmade := those(steps, func(step flow.Flow) bool { return f.jobOf(step.Name) == nil })
	atWork := slices.ContainsFunc(f.jobs, (*childLife).unfinished)
	switch {
	case len(failed) > 0:
		report(ItSettles, "the step %s cannot complete, and the flow has not failed", failed[0].Name)
	case f.allCompleted(steps):
		report(ItSettles, "all steps have completed, and the flow has not")
	case !f.givesCause() && (!atWork || slices.ContainsFunc(unmade, f.due)):
		report(ItSaysWhy, "the step %s has no job, and the flow gives no cause", unmade[0].Name)
	}
}
