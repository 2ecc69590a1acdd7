package sim

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/why"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/test/script"
)

// blankClass is that of the failures in which "muster why" has no cause.
const blankClass = "why has no cause"

// noteWarning keeps only the events of failed writes. Any other cause must still be found once its event has expired.
func (w *World) noteWarning(event plan.Event) {
	if event.Reason != string(tracking.FailedWrite) {
		return
	}
	if w.warnings == nil {
		w.warnings = why.Warnings{}
	}
	w.warnings[event.About.GetUID()] = []why.Warning{{Reason: event.Reason, Message: event.Message, LastSeen: w.now}}
}

// doAndAskWhy also checks the short rests of a scenario, such as those in a back-off or a restart.
func (w *World) doAndAskWhy(line script.Line) error {
	if err := w.Do(line); err != nil || line.Command == "want" || !w.calm() {
		return err
	}
	w.checkWhy()
	if w.failure != nil {
		return w.failure
	}
	return nil
}

// calm reports whether the controller has seen everything, and has done all that it can without time passing.
func (w *World) calm() bool {
	held := slices.Contains(slices.Collect(maps.Values(w.held)), true)
	return w.leader != nil && !w.paused && !held && len(w.passes) == 0 && len(w.delayed) == 0
}

// checkWhy asks about each unfinished job and each group that is Muster's to run.
func (w *World) checkWhy() {
	for _, kind := range kinds.All.Views() {
		for _, obj := range script.All(w.stage, plan.Typed[plan.Object]{Resource: kind.Resource}) {
			if job := jobOf(kind, obj); job.Managed() && !job.State.Finished() {
				w.judge(w.withChild(w.factsAbout(job)))
			}
		}
	}
}

// jobOf converts only the metadata, which is all that an answer reads of the untyped object.
func jobOf(kind *workload.Kind, typed plan.Object) jobs.Job {
	obj := &unstructured.Unstructured{}
	obj.SetNamespace(typed.GetNamespace())
	obj.SetName(typed.GetName())
	obj.SetUID(typed.GetUID())
	obj.SetCreationTimestamp(typed.GetCreationTimestamp())
	obj.SetDeletionTimestamp(typed.GetDeletionTimestamp())
	obj.SetOwnerReferences(typed.GetOwnerReferences())
	obj.SetFinalizers(typed.GetFinalizers())
	return jobs.Job{Unstructured: obj, Kind: kind, Typed: typed, State: kind.State(typed)}
}

func (w *World) factsAbout(job jobs.Job) why.Facts {
	pods := slices.DeleteFunc(script.All(w.stage, plan.Pods), func(pod *corev1.Pod) bool { return !job.Owns(pod) })
	return why.Facts{
		Now:      w.now,
		Job:      job,
		Pods:     pods,
		Warnings: w.warnings,
		Gang:     why.GangOf(job, script.All(w.stage, plan.Gangs)),
		Cluster:  why.ClusterOf(script.All(w.stage, plan.Nodes)),
		Failure:  why.CulpritAmong(job, pods),
		Group:    w.factsAboutGroupOf(job, pods),
	}
}

// factsAboutGroupOf returns nil unless a job's pods wait in a PodGroup.
func (w *World) factsAboutGroupOf(job jobs.Job, pods []*corev1.Pod) *why.Facts {
	waiting := slices.IndexFunc(pods, tracking.AwaitsPodGroup)
	if job.Kind.IsGroup() || waiting < 0 {
		return nil
	}
	for _, group := range script.All(w.stage, plan.PodGroups) {
		if jobs.PodGroups.Owns(group, pods[waiting]) {
			return new(w.factsAbout(jobOf(jobs.PodGroups, group)))
		}
	}
	return new(w.factsAbout(jobs.StandInFor(pods[waiting])))
}

// judge takes a job for one that progresses only if it has pods at work, and none that is yet to start or to stop.
func (w *World) judge(facts why.Facts) {
	answer := why.Explain(facts)
	w.Reached["why "+string(answer.State)]++
	atWork := func(pod *corev1.Pod) bool { return script.Active(pod) && pod.Status.Phase == corev1.PodRunning }
	idle := func(pod *corev1.Pod) bool { return !script.Ended(pod) && !atWork(pod) }
	progresses := slices.ContainsFunc(facts.Pods, atWork) && !slices.ContainsFunc(facts.Pods, idle)
	if answer.Unexplained || (slices.Contains(answer.Causes, why.Progressing) && !progresses) {
		w.fail(blankClass, "'muster why' has no cause for a job at rest:\n%s", answer)
	}
}
