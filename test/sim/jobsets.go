package sim

import (
	"fmt"
	"slices"
	"strings"

	jobsetapi "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/kinds/jobset"
	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/test/script"
)

var (
	jobSetMoves = []move{
		{name: "suspend or resume a JobSet", weight: 4, line: func(e *explorer) string {
			return fmt.Sprintf("edit JobSet/%s {suspend: %t}", pick(e, e.jobs...), e.chance(0.4))
		}},
		{name: "label a JobSet", weight: 1, line: func(e *explorer) string {
			const format = "patch JobSet/%s {metadata: {labels: {muster.dev/queue: %s}}}"
			return fmt.Sprintf(format, pick(e, e.jobs...), pick(e, "p", "q", "null"))
		}},
		{name: "delete a JobSet's Job", weight: 2, line: func(e *explorer) string {
			return onChild("delete %s " + pick(e, "background", "foreground", "orphan"))(e)
		}},
	}
	// preemptionLines let a set of the class high evict any other.
	preemptionLines = []string{"create PriorityClass/high {value: 10}", "queue p evict=preempt"}
)

// withJobSets makes a seed one whose jobs are JobSets.
func (e *explorer) withJobSets(add func(moves []move, factors ...int)) {
	e.jobSets = true
	e.jobs = jobNames[:2+e.IntN(2)]
	e.slowWatch = pick(e, "", "pods", "jobs", "jobsets", "jobsets", "gangs")
	e.racks = e.chance(0.3)
	if e.racks {
		e.nodes = nodeNames
	}
	add([]move{stockMove}, 16, 32)
	add(kubeletMoves, 4, 8, 12)
	add(jobSetMoves, 0, 4, 12)
}

func (e *explorer) jobSetLine(name string) string {
	spec := &draft{explorer: e}
	inOrder := e.chance(0.15)
	class := when(e.chance(0.3), "high")
	var entries []string
	for _, entry := range []string{"l", "w", "x"}[:1+e.IntN(3)] {
		dependency := ""
		if len(entries) > 0 && !inOrder && e.chance(0.6) {
			dependency = fmt.Sprintf("{name: l, status: %s}", pick(e, "Ready", "Complete"))
		}
		const format = "{name: %s, replicas: %d, dependsOn: [%s], template: {spec: %s}}"
		entries = append(entries, fmt.Sprintf(format, entry, pick(e, 1, 1, 2), dependency, e.replicatedSpec(class)))
	}
	spec.add("replicatedJobs: [%s]", strings.Join(entries, ", "))
	if inOrder {
		spec.add("startupPolicy: {startupPolicyOrder: InOrder}")
	}
	strategy := pick(e, "Recreate", "BlockingRecreate")
	spec.maybe(0.7, "failurePolicy: {maxRestarts: %d, restartStrategy: %s}", 1+e.IntN(3), strategy)
	spec.maybe(0.2, "successPolicy: {operator: All, targetReplicatedJobs: [l]}")
	spec.maybe(0.1, "suspend: true")
	queue := pick(e, slices.Concat([]string{"", "q"}, slices.Repeat([]string{"p"}, 8))...)
	return fmt.Sprint("jobset ", name, " ", queue, " ", spec)
}

func (e *explorer) replicatedSpec(class string) string {
	spec := &draft{explorer: e}
	parallelism := pick(e, 1, 1, 2)
	spec.add("parallelism: %d, backoffLimit: %d", parallelism, pick(e, 0, 0, 1, 3))
	if e.chance(0.1) {
		spec.add("completionMode: NonIndexed")
	} else {
		spec.add("completions: %d", parallelism+pick(e, 0, 0, 0, 1))
	}
	spec.maybe(0.3, "podReplacementPolicy: Failed")
	near := script.Near(when(e.racks, pick(e, "", "required", "preferred", fmt.Sprint(parallelism))))
	const template = "template: {metadata: {annotations: %s}, spec: {priorityClassName: %q, restartPolicy: %s}}"
	spec.add(template, near, class, pick(e, "Never", "Never", "OnFailure"))
	return spec.String()
}

// noteJobSet counts what befalls JobSets and their Gangs.
func (w *World) noteJobSet(change *audit.Write) {
	switch obj := change.Object.(type) {
	case *jobsetapi.JobSet:
		w.Reached["JobSet "+obj.Status.TerminalState]++
		if obj.Status.Restarts > 0 {
			w.Reached["JobSet restarted"]++
		}
	case *v1alpha1.Gang:
		if len(obj.OwnerReferences) > 0 && jobset.JobSets.Owns(&obj.OwnerReferences[0]) {
			w.Reached[fmt.Sprint("JobSet's Gang ", obj.Status.State, " ", obj.Status.Reason)]++
		}
	}
}
