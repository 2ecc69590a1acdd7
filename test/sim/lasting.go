package sim

import (
	"fmt"
	"slices"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/test/script"
)

// refusedNamespace has every second job of a seed with lasting faults.
const refusedNamespace = "other"

// lastingMoves are the faults that do not pass by themselves.
var lastingMoves = []move{
	{name: "refuse", weight: 6, line: (*explorer).refuseLine},
	{name: "lift a refusal", weight: 1, line: always("lift " + refusedNamespace)},
	{name: "damage a ledger", weight: 4, line: (*explorer).damageLine},
}

var (
	refusalsOfJobs = []string{"create pods", "update pods", "delete pods", "update jobs/*"}
	// A policy on gangs alone leaves their status open, and one on gangs/status leaves the rest.
	refusalsOfGangs = []string{
		"create gangs", "update gangs", "update gangs/status", "update gangs/*", "delete gangs",
		"update vcjobs", "update vcjobs/status", "update loadtests/*", "create configmaps", "update podgroups",
	}

	// Each damage is one that no controller could have written. An empty one cuts the annotation off.
	damagesOfAnyJob = []string{"", "{gang: {round: -1}, round: -1}"}
	damages         = map[*plan.Resource][]string{
		plan.Jobs.Resource: {"{next: -5}", "{open: [[2000000000, 0, 0]]}", "{open: [[0, 0, 9]]}", "{next: many}"},
		plan.VolcanoJobs.Resource: {
			`{tasks: {w: {succeeded: "0-2000000000"}}}`,
			"{verdict: {phase: Exploded, reason: Unknown}}",
			"{retries: -1}",
		},
		plan.LoadTests.Resource: {"{verdict: {state: Exploded}}", "{created: often}"},
	}
)

func (e *explorer) refuseLine() string {
	choices := refusalsOfJobs
	if e.gangs {
		choices = slices.Concat(refusalsOfJobs, refusalsOfGangs)
	}
	if e.parents {
		choices = slices.Concat(choices, refusalsOfParents, refusalsOfParents)
	}
	line := fmt.Sprint("refuse ", refusedNamespace, " ", pick(e, choices...), " ", pick(e, "invalid", "forbidden"))
	return when(len(e.policies) < 2, line)
}

// damageLine spares all jobs but one, so that the others are judged in full.
func (e *explorer) damageLine() string {
	job := e.jobs[0]
	for _, resource := range script.JobResources {
		if e.stage.Get(resource, job) != nil {
			return "damage " + job + " " + pick(e, slices.Concat(damagesOfAnyJob, damages[resource])...)
		}
	}
	return ""
}

// placed puts the line that creates a job into that job's namespace.
func (e *explorer) placed(job, line string) string {
	if e.lasting && slices.Index(e.jobs, job)%2 == 1 {
		return "in " + refusedNamespace + " " + line
	}
	return line
}
