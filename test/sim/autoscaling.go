package sim

import (
	"fmt"
	"slices"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/test/script"
)

const autoscaleFormat = "patch Queue/%s {metadata: {annotations: {muster.dev/autoscale: \"%t\"}}}"

// autoscaleMoves are for the seeds that have an autoscaler.
var autoscaleMoves = []move{
	{name: "change the autoscaler's limit", weight: 2, line: (*explorer).autoscalerLine},
	{name: "slow the autoscaler down or let it go", weight: 4, line: func(e *explorer) string {
		return pick(e, "hold", "flow", "flow") + " " + pick(e, "boot", "autoscaler")
	}},
	{name: "turn autoscaling on or off", weight: 1, line: func(e *explorer) string {
		queues := script.All(e.stage, plan.Queues)
		if len(queues) == 0 {
			return ""
		}
		return fmt.Sprintf(autoscaleFormat, pick(e, queues...).Name, e.chance(0.6))
	}},
	{name: "take a bought node away", weight: 1, line: func(e *explorer) string {
		return fmt.Sprint("delete Node/", boughtPrefix, 1+e.IntN(1+e.autoscaler.bought))
	}},
	{name: "delete a placeholder", weight: 2, line: func(e *explorer) string {
		names := e.placeholders()
		if len(names) == 0 {
			return ""
		}
		return "delete Pod/" + pick(e, names...) + " force"
	}},
	{name: "wait for a deadline of nodes", weight: 1, line: always("wait 130s")},
}

func (e *explorer) autoscalerLine() string {
	return fmt.Sprint("autoscaler ", pick(e, 0, 1, 2, 3, 6, 6), " ", 1+e.IntN(2))
}

// autoscaleLines follow the lines that make the nodes, of which few stay. The long deadline outlasts a rest.
func (e *explorer) autoscaleLines() (lines []string) {
	if !e.autoscales {
		return nil
	}
	for _, name := range e.nodes[e.IntN(2):] {
		lines = append(lines, when(!e.sharing, "delete Node/"+name))
	}
	const deadline = "patch Queue/root {metadata: {annotations: {muster.dev/autoscale-deadline: %s}}}"
	lines = append(lines, fmt.Sprintf(autoscaleFormat, "root", true))
	lines = append(lines, fmt.Sprintf(deadline, pick(e, "2m", "2m", "2m", "1h")))
	return append(lines, e.autoscalerLine())
}

func (w *World) placeholders() (names []string) {
	for _, pod := range script.All(w.stage, plan.Pods) {
		if gang.IsPlaceholder(pod) {
			names = append(names, pod.Name)
		}
	}
	return names
}

// checkNoPlaceholderIsLeft first ends the requests whose deadline is still far.
func (w *World) checkNoPlaceholderIsLeft() {
	if w.failure != nil || len(w.placeholders()) == 0 {
		return
	}
	for _, queue := range script.All(w.stage, plan.Queues) {
		if err := w.Do(script.Parse(fmt.Sprintf(autoscaleFormat, queue.Name, false))); err != nil {
			w.fail("user", "Autoscaling could not be turned off: %v", err)
		}
	}
	w.settle()
	w.succeedAll(anyPod)
	w.settle()
	w.deleteJobsThatKeepNodes()
	if left := w.placeholders(); len(left) > 0 {
		w.fail(string(audit.ItSettles), "The placeholders %v are left", left)
	}
}

// deleteJobsThatKeepNodes is for those whose later stage waits for a task that has failed, which it does for ever.
func (w *World) deleteJobsThatKeepNodes() {
	for _, g := range script.All(w.stage, plan.Gangs) {
		if !keepsNodesOfLaterStage(g) {
			continue
		}
		if err := w.Do(script.Parse("delete " + g.OwnerReferences[0].Name)); err != nil {
			w.fail("user", "A job could not be deleted: %v", err)
		}
	}
	w.settle()
}

// noteRequest counts what becomes of requests for nodes.
func (w *World) noteRequest(g *v1alpha1.Gang, before v1alpha1.GangStatus) {
	stood := before.NodeRequest != nil && len(before.NodeRequest.Members) > 0
	if stood && before.PlacedAt == nil && g.Status.PlacedAt != nil {
		w.Reached["request for nodes met"]++
	}
	if keepsNodesOfLaterStage(g) {
		w.Reached["nodes kept for a later stage"]++
	}
}

func keepsNodesOfLaterStage(g *v1alpha1.Gang) bool {
	isDeferred := func(set v1alpha1.PodSet) bool { return set.Deferred }
	return g.Status.KeepsNodes && slices.ContainsFunc(g.Spec.PodSets, isDeferred)
}
