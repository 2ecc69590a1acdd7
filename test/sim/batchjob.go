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

var finalStates = []string{"Complete", "Completed", "Failed", "Terminated", "Succeeded", "Errored", "Succeed"}

const dropSelectedLabels = "patch %s {metadata: {labels: {batch.kubernetes.io/controller-uid: null, app: null}}}"

var jobMoves = []move{
	createJob,
	{name: "delete a finished job", weight: 10, line: func(e *explorer) string {
		name := pick(e, e.jobs...)
		return when(slices.Contains(finalStates, e.stage.Facts(name)["state"]), "delete "+name)
	}},
	{name: "recreate a job", weight: 20, line: func(e *explorer) string { return e.jobLine(true) }},
	{name: "copy a job", weight: 1, line: func(e *explorer) string { return e.placed("b", "copy a b") }},
	{name: "suspend", weight: 4, line: editJob(func(*explorer, *batchv1.JobSpec) string { return "suspend: true" })},
	{name: "resume", weight: 8, line: editJob(func(_ *explorer, spec *batchv1.JobSpec) string {
		return when(*spec.Suspend, "suspend: false")
	})},
	{name: "change the parallelism", weight: 4, line: editJob(func(e *explorer, _ *batchv1.JobSpec) string {
		return fmt.Sprint("parallelism: ", e.IntN(5))
	})},
	{name: "resize an Indexed Job", weight: 4, line: editJob(func(e *explorer, spec *batchv1.JobSpec) string {
		indexed := *spec.CompletionMode == batchv1.IndexedCompletion
		return when(indexed, fmt.Sprintf("parallelism: %d, completions: %[1]d", e.IntN(5)))
	})},
	{name: "change a limit", weight: 2, line: editJob(func(e *explorer, _ *batchv1.JobSpec) string {
		backoff := fmt.Sprint("backoffLimit: ", e.IntN(4))
		deadline := fmt.Sprint("activeDeadlineSeconds: ", pick(e, 5, 60, 600))
		return pick(e, backoff, deadline)
	})},
	{name: "relabel a pod", weight: 1, line: onPod(dropSelectedLabels, anyPod)},
}

func editJob(fields func(*explorer, *batchv1.JobSpec) string) func(*explorer) string {
	return func(e *explorer) string {
		job, exists := e.stage.Get(plan.Jobs.Resource, pick(e, e.jobs...)).(*batchv1.Job)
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
	for _, name := range e.jobs {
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
	switch {
	case !e.gangs:
		return e.placed(name, "job "+name+" "+e.batchSpec(name))
	case e.parents:
		return e.placed(name, e.parentLine(name))
	case e.chance(e.workloads):
		return e.placed(name, e.workloadLine(name))
	case e.sharing:
		return e.placed(name, e.sharingJobLine(name))
	case e.chance(e.loadTests):
		return e.placed(name, e.loadTestLine(name))
	case e.devices && e.chance(0.35):
		return e.placed(name, e.unlikeClaimsLine(name))
	case e.devices && e.chance(0.5):
		return e.placed(name, e.likeClaimsLine(name))
	case e.chance(0.65) && !e.devices:
		return e.placed(name, e.volcanoJobLine(name))
	default:
		return e.placed(name, "queued "+name+" "+pick(e, "default", "default", "q")+" "+e.batchSpec(name))
	}
}

// draft is the fields of a spec that is being drawn.
type draft struct {
	*explorer
	fields []string
}

func (d *draft) add(format string, args ...any) {
	d.fields = append(d.fields, fmt.Sprintf(format, args...))
}

func (d *draft) maybe(chance float64, format string, args ...any) {
	if d.chance(chance) {
		d.add(format, args...)
	}
}

func (d *draft) String() string { return "{" + strings.Join(d.fields, ", ") + "}" }

func (e *explorer) batchSpec(name string) string {
	spec := &draft{explorer: e}
	template := &draft{explorer: e}
	podSpec := &draft{explorer: e}
	completions := pick(e, 1, 2, 3, 3, 4, 5)
	parallelism := 1 + e.IntN(4)
	if e.sharing {
		parallelism = min(parallelism, e.cpus)
	}
	spec.add("parallelism: %d", parallelism)
	indexed := e.chance(0.55)
	if indexed {
		spec.add("completionMode: Indexed, completions: %d", completions)
		spec.maybe(0.3, "successPolicy: {rules: [%s]}", pick(e, "{succeededCount: 1}", `{succeededIndexes: "0"}`))
	} else {
		spec.maybe(0.75, "completions: %d", completions)
	}
	perIndex := indexed && e.chance(0.5)
	if perIndex {
		spec.add("backoffLimitPerIndex: %d", e.IntN(3))
		spec.maybe(0.4, "maxFailedIndexes: %d", e.IntN(2))
	} else {
		spec.maybe(0.8, "backoffLimit: %d", e.IntN(4))
	}
	if e.chance(0.35) {
		spec.add("podFailurePolicy: {rules: [%s]}", e.failureRules(perIndex))
	} else {
		spec.maybe(0.3, "podReplacementPolicy: Failed")
		if !perIndex {
			podSpec.maybe(0.2, "restartPolicy: OnFailure")
		}
	}
	spec.maybe(0.15, "activeDeadlineSeconds: %d", pick(e, 5, 60, 600))
	spec.maybe(0.05, "suspend: true")
	// Such a Job adopts what its predecessor orphaned.
	metadata := &draft{explorer: e}
	if e.chance(0.25) {
		spec.add("manualSelector: true, selector: {matchLabels: {app: %s}}", name)
		metadata.add("labels: {app: %s}", name)
	}
	if near := e.near(); near != "" {
		metadata.add("annotations: %s", script.Near(near))
	}
	if len(metadata.fields) > 0 {
		template.add("metadata: %s", metadata)
	}
	if e.sharing {
		podSpec.add("priorityClassName: %q", e.class())
		podSpec.maybe(0.05, "preemptionPolicy: Never")
	}
	if claims := e.claimsField(); claims != "" {
		podSpec.add("%s", claims)
	}
	if len(podSpec.fields) > 0 {
		template.add("spec: %s", podSpec)
	}
	if len(template.fields) > 0 {
		spec.add("template: %s", template)
	}
	return spec.String()
}

var failureTriggers = []string{
	"onExitCodes: {operator: In, values: [42]}",
	"onExitCodes: {operator: NotIn, values: [1]}",
	"onPodConditions: [{type: DisruptionTarget}]",
}

func (e *explorer) failureRules(perIndex bool) string {
	actions := []string{"FailJob", "Ignore", "Count"}
	if perIndex {
		actions = append(actions, "FailIndex", "FailIndex")
	}
	var rules []string
	for range 1 + e.IntN(2) {
		rules = append(rules, "{action: "+pick(e, actions...)+", "+pick(e, failureTriggers...)+"}")
	}
	return strings.Join(rules, ", ")
}
