package batchjob

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/validate/content"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/gang"
)

// invalid returns the annotations of a gang that make no sense. The API server checks none of them.
func (r request) invalid() (problems []workload.Problem) {
	add := func(field, value, rule string) {
		text := fmt.Sprintf("%.64q is not %s", value, rule)
		problems = append(problems, workload.Problem{Field: field, Text: text, Effect: workload.Waits})
	}
	text, field := r.volcanoAnnotation(scheduling.VolcanoGroupMinMemberAnnotationKey)
	if _, valid := parseMinimum(text); text != "" && !valid {
		add(field, text, "a number of pods")
	}
	queue, field := r.volcanoAnnotation(scheduling.QueueNameAnnotationKey)
	if queue != "" && len(content.IsDNS1123Subdomain(queue)) > 0 {
		add(field, queue, "a valid name for a queue")
	}
	return problems
}

// unsupported returns the fields that Muster does not honour. A gang waits rather than break a constraint.
func (r request) unsupported(isGang bool) (problems []workload.Problem) {
	add := func(field, text string, isConstraint bool) {
		problem := workload.Problem{Field: field, Text: text, Effect: workload.Ignored}
		if isGang && isConstraint {
			problem.Effect = workload.Waits
		}
		problems = append(problems, problem)
	}
	config := r.scheduling()
	if len(config.ResourceClaims) > 0 {
		const byName = "Muster makes no claim for a whole Job, so name a ResourceClaim in the pod template"
		add("spec.scheduling.resourceClaims", byName, true)
	}
	if field := r.topologyField(); field != "" && !isGang && !r.joinsPodGroup() {
		add(field, "only a gang is placed by topology, so give the Job the label "+gang.QueueLabel, false)
	}
	if mode := config.DisruptionMode; mode != nil && mode.All != nil {
		const single = "pods above the minimum are evicted singly, and the scheduler may preempt any one pod"
		add("spec.scheduling.disruptionMode", single, false)
	}
	if r.joinsPodGroup() && r.gangPolicy() != nil {
		add("spec.scheduling.schedulingPolicy", "the pods belong to a PodGroup, whose minimum applies", false)
	}
	return problems
}

func (p *pass) whyNoGang() (why tracking.Blocker, impossible bool) {
	if p.Gang == nil {
		const message = "The Job is a gang, and the controller has not found the CRDs of gangs and queues"
		return tracking.Blocker{Reason: tracking.NoGangs, Message: message}, true
	}
	if invalid := p.request.invalid(); len(invalid) > 0 {
		return tracking.Blocker{Reason: tracking.InvalidSpec, Message: describe(invalid[0])}, true
	}
	for _, problem := range p.request.unsupported(true) {
		if problem.Effect == workload.Waits {
			return tracking.Blocker{Reason: tracking.Unsupported, Message: describe(problem)}, true
		}
	}
	return tracking.Blocker{}, false
}

// warnOfIgnoredFields is for a Job's first write.
func (p *pass) warnOfIgnoredFields() {
	for _, problem := range p.request.unsupported(p.queued()) {
		if problem.Effect == workload.Ignored {
			p.Events = append(p.Events, plan.Warning(p.job, "NotHonoured", describe(problem)))
		}
	}
}

func describe(problem workload.Problem) string { return problem.Field + ": " + problem.Text }
