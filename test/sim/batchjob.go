package sim

import (
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/test/script"
)

var createJob = move{name: "create a job", weight: 4, line: func(e *explorer) string { return e.jobLine(false) }}

var jobMoves = []move{
	createJob,
	{name: "delete a finished job", weight: 10, line: func(e *explorer) string {
		name := pick(e, jobNames...)
		return when(
			slices.Contains(
				[]string{"Complete", "Completed", "Failed", "Terminated", "Succeeded", "Errored"},
				e.stage.Facts(name)["state"],
			),
			"delete "+name,
		)
	}},
	{name: "recreate a job", weight: 20, line: func(e *explorer) string { return e.jobLine(true) }},
	{name: "copy a job", weight: 1, line: func(*explorer) string { return "copy a b" }},
	{name: "suspend", weight: 4, line: editJob(func(*explorer, *batchv1.JobSpec) string { return "suspend: true" })},
	{
		name:   "resume",
		weight: 8,
		line: editJob(
			func(_ *explorer, spec *batchv1.JobSpec) string { return when(*spec.Suspend, "suspend: false") },
		),
	},
	{
		name:   "change the parallelism",
		weight: 4,
		line:   editJob(func(e *explorer, _ *batchv1.JobSpec) string { return fmt.Sprint("parallelism: ", e.IntN(5)) }),
	},
	{name: "resize an Indexed Job", weight: 4, line: editJob(func(e *explorer, spec *batchv1.JobSpec) string {
		return when(
			*spec.CompletionMode == batchv1.IndexedCompletion,
			fmt.Sprintf("parallelism: %d, completions: %[1]d", e.IntN(5)),
		)
	})},
	{name: "change a limit", weight: 2, line: editJob(func(e *explorer, _ *batchv1.JobSpec) string {
		return pick(
			e,
			fmt.Sprint("backoffLimit: ", e.IntN(4)),
			fmt.Sprint("activeDeadlineSeconds: ", pick(e, 5, 60, 600)),
		)
	})},
	{
		name:   "relabel a pod",
		weight: 1,
		line:   onPod("patch %s {metadata: {labels: {batch.kubernetes.io/controller-uid: null, app: null}}}", anyPod),
	},
}

func when(condition bool, text string) string {
	if !condition {
		return ""
	}
	return text
}

func editJob(fields func(*explorer, *batchv1.JobSpec) string) func(*explorer) string {
	return func(e *explorer) string {
		job, exists := e.stage.Get(plan.Jobs.Resource, pick(e, jobNames...)).(*batchv1.Job)
		if !exists {
			return ""
		}
		text := fields(e, &job.Spec)
		return when(text != "", "edit "+job.Name+" {"+text+"}")
	}
}

func (e *explorer) exists(job string) bool {
	return slices.ContainsFunc(script.JobResources, func(r *plan.Resource) bool { return e.stage.Get(r, job) != nil })
}

// freeName returns the name of a job that does not exist, and that has or has not had pods.
func (e *explorer) freeName(used bool) string {
	for _, name := range jobNames {
		if !e.exists(name) && (len(e.stage.PodsOf(name)) > 0) == used {
			return name
		}
	}
	return ""
}

func (e *explorer) jobLine(again bool) string {
	name := e.freeName(again)
	if name == "" {
		return ""
	}
	if e.gangs && e.chance(e.loadTests) {
		return e.loadTestLine(name)
	}
	if e.gangs && e.chance(0.65) {
		return e.volcanoJobLine(name)
	}
	var fields, template []string
	maybe := func(p float64, format string, args ...any) bool {
		set := e.chance(p)
		if set {
			fields = append(fields, fmt.Sprintf(format, args...))
		}
		return set
	}
	completions := pick(e, 1, 2, 3, 3, 4, 5)
	maybe(1, "parallelism: %d", 1+e.IntN(4))
	indexed := maybe(0.55, "completionMode: Indexed, completions: %d", completions)
	if !indexed {
		maybe(0.75, "completions: %d", completions)
	}
	perIndex := indexed && maybe(0.5, "backoffLimitPerIndex: %d", e.IntN(3))
	if perIndex {
		maybe(0.4, "maxFailedIndexes: %d", e.IntN(2))
	} else {
		maybe(0.8, "backoffLimit: %d", e.IntN(4))
	}
	if indexed {
		maybe(0.3, "successPolicy: {rules: [%s]}", pick(e, "{succeededCount: 1}", `{succeededIndexes: "0"}`))
	}
	if !maybe(0.35, "podFailurePolicy: {rules: [%s]}", e.failureRules(perIndex)) {
		maybe(0.3, "podReplacementPolicy: Failed")
		if !perIndex && e.chance(0.2) {
			template = append(template, "spec: {restartPolicy: OnFailure}")
		}
	}
	maybe(0.15, "activeDeadlineSeconds: %d", pick(e, 5, 60, 600))
	maybe(0.05, "suspend: true")
	// Such a Job adopts what its predecessor orphaned.
	if maybe(0.25, "manualSelector: true, selector: {matchLabels: {app: %s}}", name) {
		template = append(template, "metadata: {labels: {app: "+name+"}}")
	}
	if len(template) > 0 {
		fields = append(fields, "template: {"+strings.Join(template, ", ")+"}")
	}
	head := "job " + name
	if e.gangs {
		head = "queued " + name + " " + pick(e, "default", "default", "q")
	}
	return head + " {" + strings.Join(fields, ", ") + "}"
}

func (e *explorer) failureRules(perIndex bool) string {
	actions := []string{"FailJob", "Ignore", "Count"}
	if perIndex {
		actions = append(actions, "FailIndex", "FailIndex")
	}
	var rules []string
	for range 1 + e.IntN(2) {
		on := pick(
			e,
			"onExitCodes: {operator: In, values: [42]}",
			"onExitCodes: {operator: NotIn, values: [1]}",
			"onPodConditions: [{type: DisruptionTarget}]",
		)
		rules = append(rules, "{action: "+pick(e, actions...)+", "+on+"}")
	}
	return strings.Join(rules, ", ")
}
