package sim

import (
	"fmt"
	"strings"

	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/test/script"
)

var nodeNames = []string{"n1", "n2", "n3"}

// gangMoves are for the seeds that have nodes.
var gangMoves = []move{
	{
		name:   "add a node",
		weight: 4,
		line:   func(e *explorer) string { return fmt.Sprint("node ", pick(e, nodeNames...), " ", 1+e.IntN(3), " p") },
	},
	{
		name:   "delete a node",
		weight: 1,
		line:   func(e *explorer) string { return "delete Node/" + pick(e, nodeNames...) },
	},
	{name: "cordon or uncordon a node", weight: 3, line: func(e *explorer) string {
		return fmt.Sprintf("edit Node/%s {unschedulable: %t}", pick(e, nodeNames...), e.chance(0.4))
	}},
	{name: "bind a foreign pod", weight: 4, line: func(e *explorer) string {
		node := pick(e, nodeNames...)
		return when(e.stage.Get(plan.Nodes.Resource, node) != nil, "foreign "+pick(e, "x", "y")+" "+node)
	}},
	{
		name:   "remove a foreign pod",
		weight: 3,
		line:   func(e *explorer) string { return "delete Pod/" + pick(e, "x", "y") + " force" },
	},
	{name: "command a job", weight: 4, line: func(e *explorer) string {
		return "command VolcanoJob/" + pick(
			e,
			jobNames...) + " " + pick(
			e,
			"AbortJob",
			"ResumeJob",
			"ResumeJob",
			"ResumeJob",
			"RestartJob",
			"RestartJob",
			"TerminateJob",
			"CompleteJob",
		)
	}},
	{name: "open or close a queue", weight: 2, line: func(e *explorer) string {
		return "command Queue/" + pick(e, "default", "q") + " " + pick(e, "OpenQueue", "OpenQueue", "CloseQueue")
	}},
	{
		name:   "limit a queue",
		weight: 2,
		line:   func(e *explorer) string { return fmt.Sprintf("edit Queue/q {capability: {cpu: %d}}", 1+e.IntN(6)) },
	},
	{name: "scale a task", weight: 3, line: func(e *explorer) string {
		return fmt.Sprint("scale ", pick(e, jobNames...), " ", pick(e, "m", "w"), " ", e.IntN(4))
	}},
	{name: "delete a Gang", weight: 1, line: func(e *explorer) string {
		gangs := script.All(e.stage, plan.Gangs)
		if len(gangs) == 0 {
			return ""
		}
		return "delete Gang/" + pick(e, gangs...).Name
	}},
}

func (e *explorer) clusterLines() []string {
	lines := []string{fmt.Sprintf("create Queue/q {spec: {weight: 2, capability: {cpu: %d}}}", 2+e.IntN(6))}
	for _, name := range nodeNames[:2+e.IntN(2)] {
		lines = append(lines, fmt.Sprint("node ", name, " ", 1+e.IntN(3), " p"))
	}
	return lines
}

func (e *explorer) volcanoJobLine(name string) string {
	var fields []string
	maybe := func(p float64, format string, args ...any) {
		if e.chance(p) {
			fields = append(fields, fmt.Sprintf(format, args...))
		}
	}
	workers := 1 + e.IntN(3)
	tasks := []string{fmt.Sprintf("name: w, replicas: %d, policies: [%s]", workers, e.policies(0.4))}
	switch e.IntN(6) {
	case 0:
		tasks[0] = "name: w, replicas: 4, partitionPolicy: {totalPartitions: 2, partitionSize: 2, minPartitions: 1}"
	case 1:
		tasks[0] += ", minAvailable: 1"
	case 2:
		tasks[0] += ", maxRetry: 1, template: {spec: {restartPolicy: OnFailure}}"
	}
	if e.chance(0.5) {
		tasks = append(
			tasks,
			fmt.Sprintf(
				"name: m, replicas: 1, policies: [%s]",
				e.policies(0.6),
			)+when(
				e.chance(0.4),
				", dependsOn: {name: [w]}",
			),
		)
	}
	maybe(1, "tasks: [{%s}]", strings.Join(tasks, "}, {"))
	maybe(1, "policies: [%s]", e.policies(0.8))
	maybe(0.25, "minAvailable: 1")
	maybe(0.15, "minSuccess: %d", 1+e.IntN(2))
	maybe(0.5, "maxRetry: %d", 1+e.IntN(5))
	maybe(0.3, "queue: q")
	maybe(0.3, "runningEstimate: %s", pick(e, "30s", "5m"))
	maybe(0.1, "ttlSecondsAfterFinished: %d", pick(e, 0, 60))
	maybe(0.15, "plugins: {svc: [], ssh: [--ssh-private-key=given]}")
	maybe(0.05, "volumes: [{mountPath: /data, volumeClaim: {}}]")
	return "vcjob " + name + " {" + strings.Join(fields, ", ") + "}"
}

var (
	policyEvents  = []string{"PodFailed", "PodEvicted", "TaskCompleted", "TaskFailed", "PodPending", "Unknown"}
	policyActions = []string{
		"RestartJob",
		"RestartJob",
		"RestartTask",
		"RestartPartition",
		"RestartPod",
		"AbortJob",
		"TerminateJob",
		"CompleteJob",
	}
)

func (e *explorer) policies(chance float64) string {
	if !e.chance(chance) {
		return ""
	}
	triggers := []string{"exitCode: 42"}
	for _, event := range policyEvents {
		triggers = append(triggers, "event: "+event)
	}
	if e.chance(0.15) {
		triggers = []string{`event: "*"`}
	}
	var policies []string
	for _, trigger := range triggers {
		if timed := trigger == "event: PodPending" || e.chance(0.2); len(triggers) == 1 || e.chance(0.35) {
			policies = append(
				policies,
				"{"+trigger+", action: "+pick(e, policyActions...)+when(timed, ", timeout: "+pick(e, "5s", "90s"))+"}",
			)
		}
	}
	return strings.Join(policies, ", ")
}

func (w *World) noteVolcanoOutcome(job *volcano.Job) {
	w.Reached["Volcano "+string(job.Status.State.Phase)]++
	w.Reached["Volcano reason "+job.Status.State.Reason]++
}
