package timeline

import (
	"fmt"

	batchv1 "k8s.io/api/batch/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/podlog"
	"muster.dev/muster/internal/verify/audit"
)

const (
	noCPU    = "0/4 nodes are available: 4 Insufficient cpu."
	longName = "hyperparameter-sweep-of-the-large-language-model-fold-"
	running  = "status: {phase: Running}"
)

// dayHistory lasts 100 seconds, and has a job for each thing that the page must show.
func dayHistory() *audit.History {
	var h historyBuilder
	h.indexedJob()
	h.jobThatWaits()
	h.gangThatRestartsAndIsEvicted()
	h.jobThatEndsTooEarly()
	h.write(100, plan.Nodes.Resource, "node-1", "")
	return &h.History
}

func (h *historyBuilder) indexedJob() {
	h.job = "etl"
	h.write(0, plan.Jobs.Resource, "etl", "")
	for _, index := range []int{1, 10} {
		name := fmt.Sprintf("etl-%d-x1k2q", index)
		h.write(float64(index), plan.Pods.Resource, name, "spec: {nodeName: node-1}")
		h.last().SetAnnotations(map[string]string{batchv1.JobCompletionIndexAnnotation: fmt.Sprint(index)})
		h.write(float64(index+3), plan.Pods.Resource, name, "spec: {nodeName: node-1}, "+exited(index, index+1, 0))
	}
}

func (h *historyBuilder) jobThatWaits() {
	const (
		name          = "etl-report-7bq4z"
		unschedulable = "status: {conditions: [{type: PodScheduled, status: 'False', " +
			"reason: Unschedulable, message: %q}]}"
		spec = "spec: {nodeName: node-10, initContainers: [{name: setup}], containers: [{name: main}]}, "
	)
	h.job = "etl-report"
	h.write(2, plan.Jobs.Resource, "etl-report", "")
	h.write(2, plan.Pods.Resource, name, fmt.Sprintf(unschedulable, noCPU))
	h.write(90.25, plan.Pods.Resource, name, spec+running)
	h.write(90.5, plan.Pods.Resource, name, spec+"status: {phase: Succeeded}")
	h.Logs = []podlog.Tail{
		{Pod: name, Container: "main", Lines: []string{"second"}},
		{Pod: name, Container: "setup", Lines: []string{"first"}},
	}
}

func (h *historyBuilder) gangThatRestartsAndIsEvicted() {
	const restarted = "status: {phase: Running, containerStatuses: " +
		"[{name: main, restartCount: 1, lastState: {terminated: {exitCode: 137}}}]}"
	h.job = "train"
	h.write(0, plan.VolcanoJobs.Resource, "train", "")
	h.write(1, plan.Pods.Resource, "worker-a", running)
	h.write(10, plan.Pods.Resource, "worker-a", exited(1, 10, 42))
	h.write(11, plan.VolcanoJobs.Resource, "train", "status: {retryCount: 1}")
	h.write(12, plan.Pods.Resource, "worker-b", running)
	h.write(39, plan.Gangs.Resource, "gang", "status: {state: TakenBack, reason: Evicted}")
	h.write(40, plan.Pods.Resource, "worker-b", exited(12, 40, 0))
	h.write(60, plan.Pods.Resource, "worker-c", running)
	h.write(70, plan.Pods.Resource, "worker-c", restarted)
}

func (h *historyBuilder) jobThatEndsTooEarly() {
	h.job = "hasty"
	h.write(20, plan.Jobs.Resource, "hasty", "")
	for _, name := range []string{longName + "1", longName + "2", "forgotten"} {
		h.write(21, plan.Pods.Resource, name, running)
	}
	h.last().SetFinalizers([]string{tracking.Finalizer})
	h.write(30, plan.Jobs.Resource, "hasty", `status: {conditions: [{type: Failed, status: "True"}]}`)
}

func waitKeepsItsReason(b browser) {
	for _, name := range []string{"etl-report-7bq4z", "job/etl-report"} {
		b.choose(name)
		b.awaitDetail("Last reason to wait: " + noCPU)
	}
}

func restartNamesItsCause(b browser) {
	b.evaluate(`one(".group .mark.restart").click()`)
	b.awaitDetail("Retry 1. Before it, pod worker-a failed: container main ended with exit code 42")
	b.evaluate(`one(".row:not(.group) .mark.restart").click()`)
	b.awaitDetail("Restart 1 of container main in pod worker-c, after exit code 137")
}

func unseenRunHasALength(b browser) {
	b.choose("etl-10-x1k2q")
	b.awaitDetail("ran about 1 s")
}

func evictedGangPauses(b browser) {
	b.choose("vcjob/train")
	b.awaitDetail("waited 21 s, ran 1 min 19 s")
	b.awaitDetail("Without pods from 40 s to 1 min, after an eviction")
	b.await(`visible(".pause") && Math.abs(box(".pause").left - box(%q).right) < 1`, barOf("worker-b"))
	b.await(`Math.abs(box(".pause").right - box(%q).left) < 1`, barOf("worker-c"))
}

func initLogsComeFirst(b browser) {
	b.choose("etl-report-7bq4z")
	b.await(`text("#details pre") == "[setup] first\n[main] second"`)
}

func brokenPromiseStandsOut(b browser) {
	b.await(`text("#verdict").includes("BROKEN") && getComputedStyle(one("#verdict")).fontWeight >= 700`)
	b.await(`getComputedStyle(one("#verdict")).backgroundColor != getComputedStyle(one("#totals")).backgroundColor`)
	for _, name := range []string{"forgotten", "job/hasty"} {
		b.choose(name)
		b.awaitDetail("Broken promise 4, finished means finished")
		b.await(`getComputedStyle(one(%q)).boxShadow != "none"`, barOf(name))
	}
	b.choose("worker-c")
	b.await(
		`!text("#details p").includes("Broken") && getComputedStyle(one(%q)).boxShadow == "none"`,
		barOf("worker-c"),
	)
}
