package sim

import (
	"fmt"
	"slices"
	"strings"

	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/test/script"
)

var nodeNames = []string{"n1", "n2", "n3", "n4"}

// gangMoves are for the seeds that have nodes.
var gangMoves = []move{
	{name: "add a node", weight: 4, line: func(e *explorer) string { return e.nodeLine(pick(e, e.nodes...)) }},
	{
		name:   "delete a node",
		weight: 1,
		line:   func(e *explorer) string { return "delete Node/" + pick(e, e.nodes...) },
	},
	{name: "delete one of a gang's nodes", weight: 12, line: func(e *explorer) string {
		node, _, hasOthers := strings.Cut(e.stage.Facts(pick(e, e.jobs...))["nodes"], ",")
		return when(hasOthers, "delete Node/"+node)
	}},
	{name: "cordon or uncordon a node", weight: 3, line: func(e *explorer) string {
		return fmt.Sprintf("edit Node/%s {unschedulable: %t}", pick(e, e.nodes...), e.chance(0.4))
	}},
	{name: "bind a foreign pod", weight: 4, line: func(e *explorer) string {
		node := pick(e, e.nodes...)
		return when(e.stage.Get(plan.Nodes.Resource, node) != nil, "foreign "+pick(e, "x", "y")+" "+node)
	}},
	{name: "remove a foreign pod", weight: 3, line: func(e *explorer) string {
		return "delete Pod/" + pick(e, "x", "y") + " force"
	}},
	{name: "command a job", weight: 4, line: func(e *explorer) string {
		return "command VolcanoJob/" + pick(e, e.jobs...) + " " + pick(e, commandActions...)
	}},
	{name: "open or close a queue", weight: 2, line: func(e *explorer) string {
		return "command Queue/" + pick(e, "default", "q") + " " + pick(e, "OpenQueue", "OpenQueue", "CloseQueue")
	}},
	{name: "limit a queue", weight: 2, line: func(e *explorer) string {
		return fmt.Sprintf("edit Queue/q {capability: {cpu: %d}}", 1+e.IntN(6))
	}},
	{name: "scale a task", weight: 3, line: func(e *explorer) string {
		return fmt.Sprint("scale ", pick(e, e.jobs...), " ", pick(e, "m", "w"), " ", e.IntN(4))
	}},
	{name: "delete a Gang", weight: 1, line: func(e *explorer) string {
		gangs := script.All(e.stage, plan.Gangs)
		if len(gangs) == 0 {
			return ""
		}
		return "delete Gang/" + pick(e, gangs...).Name
	}},
}

// commandActions repeats the actions that are to be drawn more often.
var commandActions = []string{
	"AbortJob", "ResumeJob", "ResumeJob", "ResumeJob", "RestartJob", "RestartJob", "TerminateJob", "CompleteJob",
}

func (e *explorer) nodeLine(name string) string { return e.sizedNodeLine(name, 1+e.IntN(3)) }

func (e *explorer) sizedNodeLine(name string, cpus int) string {
	return fmt.Sprint("node ", name, " ", cpus, " p ", when(e.racks, rackOf[name]))
}

func (e *explorer) clusterLines() []string {
	lines := []string{fmt.Sprintf("create Queue/q {spec: {weight: 2, capability: {cpu: %d}}}", 2+e.IntN(6))}
	for _, name := range e.nodes[:len(e.nodes)-e.IntN(2)] {
		lines = append(lines, e.nodeLine(name))
	}
	return slices.Concat(lines, e.networkLines(), e.deviceLines())
}

func (e *explorer) volcanoJobLine(name string) string {
	spec := &draft{explorer: e}
	workers := 1 + e.IntN(3)
	tasks := []string{fmt.Sprintf("name: w, replicas: %d, policies: [%s]", workers, e.lifecyclePolicies(0.4))}
	switch e.IntN(6) {
	case 0:
		policy := &draft{explorer: e}
		policy.add("totalPartitions: 2, partitionSize: 2, minPartitions: 1")
		policy.maybeNetworkTopology(0.8)
		tasks[0] = "name: w, replicas: 4, partitionPolicy: " + policy.String()
	case 1:
		tasks[0] += ", minAvailable: 1"
	case 2:
		tasks[0] += ", maxRetry: 1, template: {spec: {restartPolicy: OnFailure}}"
	}
	if e.chance(0.5) {
		dependency := when(e.chance(0.4), ", dependsOn: {name: [w]}")
		tasks = append(
			tasks,
			fmt.Sprintf("name: m, replicas: 1, policies: [%s]%s", e.lifecyclePolicies(0.6), dependency),
		)
	}
	spec.add("tasks: [{%s}]", strings.Join(tasks, "}, {"))
	spec.add("policies: [%s]", e.lifecyclePolicies(0.8))
	spec.maybeNetworkTopology(0.7)
	spec.maybe(0.25, "minAvailable: 1")
	spec.maybe(0.15, "minSuccess: %d", 1+e.IntN(2))
	spec.maybe(0.5, "maxRetry: %d", 1+e.IntN(5))
	if e.sharing {
		spec.add("queue: %s, priorityClassName: %q", e.queue(), e.class())
	} else {
		spec.maybe(0.3, "queue: q")
	}
	spec.maybe(0.3, "runningEstimate: %s", pick(e, "30s", "5m"))
	spec.maybe(0.1, "ttlSecondsAfterFinished: %d", pick(e, 0, 60))
	spec.maybe(0.15, "plugins: {svc: [], ssh: [--ssh-private-key=given]}")
	spec.maybe(0.05, "volumes: [{mountPath: /data, volumeClaim: {}}]")
	return "vcjob " + name + " " + spec.String()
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

func (e *explorer) lifecyclePolicies(chance float64) string {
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
		// Few seeds take back a gang that has begun to run, so most jobs have a policy for that.
		if len(triggers) > 1 && trigger != "event: Unknown" && e.chance(0.65) {
			continue
		}
		timeout := when(trigger == "event: PodPending" || e.chance(0.2), ", timeout: "+pick(e, "5s", "90s"))
		policies = append(policies, "{"+trigger+", action: "+pick(e, policyActions...)+timeout+"}")
	}
	return strings.Join(policies, ", ")
}

func (w *World) noteVolcanoOutcome(job *volcano.Job) {
	w.Reached["Volcano "+string(job.Status.State.Phase)]++
	w.Reached["Volcano reason "+job.Status.State.Reason]++
}
