package sim

import (
	"fmt"
	"slices"
	"strings"

	flow "volcano.sh/apis/pkg/apis/flow/v1alpha1"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/why"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/cronjob"
	"muster.dev/muster/internal/kinds/jobflow"
	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/test/script"
)

// parentShare is how many seeds there are for each one whose jobs are parents of other jobs.
const parentShare = 6

// mostSteps is enough for a diamond.
const mostSteps = 4

// schedules fire only in the first minutes of a run, so that it can come to rest. The last is in the zone of Tokyo.
var schedules = []string{"1-4 0 1 1 *", "1,3 0 1 1 *", "1-3 9 1 1 *"}

var (
	// minuteMove brings scheduled times, which the other waits are too short for.
	minuteMove = move{name: "wait for a schedule", weight: 3, line: func(e *explorer) string {
		return when(len(script.All(e.stage, cronjob.CronJobs)) > 0, "wait "+pick(e, "20s", "1m"))
	}}
	parentMoves = []move{
		{name: "edit a CronJob", weight: 4, line: onParent(cronjob.CronJobs.Resource, func(e *explorer) string {
			return pick(e, "suspend: true", "suspend: false", "suspend: false", "successfulJobsHistoryLimit: 0",
				"concurrencyPolicy: "+pick(e, concurrencyPolicies...), `schedule: "`+pick(e, "2-5 0 1 1 *", "soon")+`"`)
		})},
		{name: "edit a flow", weight: 2, line: func(e *explorer) string {
			name := pick(e, e.jobs...)
			exists := e.stage.Get(jobflow.Flows.Resource, name) != nil
			return when(exists, "edit "+name+" {flows: "+e.steps(name)+"}")
		}},
		{name: "add or delete a template", weight: 3, line: func(e *explorer) string {
			name := pick(e, e.jobs...)
			step := e.IntN(mostSteps)
			return pick(e, e.templateLine(name, step), "delete JobTemplate/"+stepName(name, step))
		}},
		{name: "delete a parent's job", weight: 3, line: onChild("delete %s")},
		{name: "command a parent's job", weight: 2, line: func(e *explorer) string {
			return onChild("command %s " + pick(e, commandActions...))(e)
		}},
	}
	concurrencyPolicies = []string{"Allow", "Forbid", "Replace"}
	refusalsOfParents   = []string{
		"create vcjobs", "delete vcjobs", "update cronjobs/*", "update jobflows/*", "update jobsets",
	}
)

// withParents makes a seed one whose jobs make other jobs.
func (e *explorer) withParents(add func(moves []move, factors ...int)) *explorer {
	e.parents = true
	e.gangs = true
	e.lasting = e.chance(0.15)
	add(progress, 8, 16)
	add(slices.Concat(upsets, userMoves, jobMoves, gangMoves), 0, 0, 0, 4, 12)
	if e.lasting {
		add(lastingMoves, 0, 8, 24)
	}
	if e.chance(0.5) {
		e.withJobSets(add)
		return e
	}
	e.jobs = jobNames[:2]
	e.slowWatch = pick(e, "", "pods", "vcjobs", "vcjobs", "cronjobs", "jobflows")
	add(slices.Concat(kubeletMoves, []move{minuteMove}), 4, 8, 12)
	add(parentMoves, 0, 4, 12)
	return e
}

func onParent(resource *plan.Resource, fields func(*explorer) string) func(*explorer) string {
	return func(e *explorer) string {
		name := pick(e, e.jobs...)
		return when(e.stage.Get(resource, name) != nil, "edit "+name+" {"+fields(e)+"}")
	}
}

func onChild(format string) func(*explorer) string {
	return func(e *explorer) string {
		children := slices.Concat(
			script.All(e.stage, plan.Typed[plan.Object]{Resource: plan.VolcanoJobs.Resource}),
			script.All(e.stage, plan.Typed[plan.Object]{Resource: plan.Jobs.Resource}),
		)
		if len(children) == 0 {
			return ""
		}
		return fmt.Sprintf(format, pick(e, children...).GetName())
	}
}

func (e *explorer) parentLine(name string) string {
	if e.jobSets {
		return e.jobSetLine(name)
	}
	if e.chance(0.5) {
		return e.cronJobLine(name)
	}
	return fmt.Sprintf("jobflow %s {flows: %s, jobRetainPolicy: %s}", name, e.steps(name), pick(e, "retain", "delete"))
}

// childSpec is small, so that a run gets through several jobs.
func (e *explorer) childSpec() string {
	spec := &draft{explorer: e}
	spec.add("tasks: [{name: w, replicas: %d}]", pick(e, 1, 1, 2))
	spec.maybe(0.5, "policies: [{event: PodFailed, action: %s}]", pick(e, "RestartJob", "RestartJob", "TerminateJob"))
	spec.maybe(0.4, "ttlSecondsAfterFinished: 0")
	spec.maybe(0.2, "queue: q")
	return spec.String()
}

func (e *explorer) cronJobLine(name string) string {
	spec := &draft{explorer: e}
	schedule := e.IntN(len(schedules))
	spec.add("schedule: %q, concurrencyPolicy: %s", schedules[schedule], pick(e, concurrencyPolicies...))
	if schedule == len(schedules)-1 {
		spec.add("timeZone: Asia/Tokyo")
	}
	spec.maybe(0.3, "startingDeadlineSeconds: %d", pick(e, 0, 30, 100))
	spec.maybe(0.6, "successfulJobsHistoryLimit: %d, failedJobsHistoryLimit: %d", e.IntN(2), e.IntN(2))
	spec.add("jobTemplate: {spec: %s}", e.childSpec())
	return "vccron " + name + " " + spec.String()
}

// stepName has the name of the flow, since lines use a name in only one namespace.
func stepName(flow string, step int) string { return fmt.Sprint(flow, step) }

// steps now and then has a target that comes later, which may close a cycle.
func (e *explorer) steps(flow string) string {
	var steps []string
	count := 1 + e.IntN(mostSteps)
	for step := range count {
		var targets []string
		for target := range count {
			if (target < step && e.chance(0.6)) || e.chance(0.02) {
				targets = append(targets, stepName(flow, target))
			}
		}
		const format = "{name: %s, dependsOn: {targets: [%s]}}"
		steps = append(steps, fmt.Sprintf(format, stepName(flow, step), strings.Join(targets, ", ")))
	}
	return "[" + strings.Join(steps, ", ") + "]"
}

func (e *explorer) templateLine(flow string, step int) string {
	return e.placed(flow, "jobtemplate "+stepName(flow, step)+" "+e.childSpec())
}

// linesForParents make what the seed's parents refer to.
func (e *explorer) linesForParents() (lines []string) {
	if e.jobSets {
		return preemptionLines
	}
	for _, name := range e.jobs {
		for step := range mostSteps {
			lines = append(lines, when(e.chance(0.95), e.templateLine(name, step)))
		}
	}
	return lines
}

// noteParent counts the states and the causes that parents reach.
func (w *World) noteParent(change *audit.Write) {
	w.noteJobSet(change)
	if reason, _, found := strings.Cut(change.Object.GetAnnotations()["muster.dev/cause"], ":"); found {
		w.Reached[change.Resource.Kind+" waits "+reason]++
	}
	if f, is := change.Object.(*flow.JobFlow); is {
		w.Reached["JobFlow "+string(f.Status.State.Phase)]++
	}
	if change.Resource == plan.VolcanoJobs.Resource && change.Change == audit.Added {
		w.Reached["Volcano Job made"]++
	}
}

// withChild adds the facts about the job that holds a parent up, as the command would read them.
func (w *World) withChild(facts why.Facts) why.Facts {
	parent := facts.Job.Kind.Parent
	if parent == nil {
		return facts
	}
	var children []jobs.Job
	for _, child := range w.stage.ChildrenOf(facts.Job, parent.Children) {
		children = append(children, jobOf(kinds.All.JobOf(parent.Children.GroupVersionKind), child))
	}
	if child, found := facts.HeldUpAmong(children); found {
		facts.Child = new(w.factsAbout(child))
	}
	return facts
}
