package timeline

import (
	"cmp"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/client/why"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/podlog"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/terminal"
	"muster.dev/muster/internal/verify/audit"
)

const noJob = -1

type pod struct {
	bar
	// Job is an index into the timeline's jobs, or noJob.
	Job  int    `json:"job"`
	Node string `json:"node,omitempty"`
	// Index is that of an Indexed Job's pod, or of a task's replica.
	Index string   `json:"index,omitempty"`
	Log   []string `json:"log,omitempty"`
	// Rough is set if the time for which it ran is known only in whole seconds.
	Rough bool `json:"rough,omitempty"`

	latest  *corev1.Pod
	failure *why.Failure
	evicted bool
}

func (t *timeline) observePod(w *audit.Write) {
	obj, is := w.Object.(*corev1.Pod)
	if !is || gang.IsPlaceholder(obj) {
		return
	}
	at := t.at(w.At)
	p := t.pods[obj.UID]
	isNew := p == nil
	if isNew {
		p = newPod(obj, at)
		t.Pods = append(t.Pods, p)
		t.pods[obj.UID] = p
	}
	owner := t.ownerOf(obj)
	if owner != nil {
		p.Job = owner.index
	}
	if p.Outcome != unfinished {
		return
	}
	seenRunning := p.started
	p.advance(obj, at, w.Change == audit.Removed)
	if p.Outcome != unfinished {
		t.correctRun(p, seenRunning)
	}
	if owner != nil {
		owner.follow(p)
	}
	t.observeMember(p, obj, isNew)
}

func newPod(obj *corev1.Pod, at seconds) *pod {
	index := cmp.Or(obj.Annotations[batchv1.JobCompletionIndexAnnotation], obj.Annotations[volcano.TaskIndex])
	return &pod{
		bar:    bar{Name: titleOf(obj, obj.Name), Created: at, Outcome: unfinished},
		Job:    noJob,
		Index:  terminal.Plain(index),
		latest: obj,
	}
}

// follow takes over what a write to one of its pods tells of the job.
func (j *job) follow(p *pod) {
	if j.parent != nil {
		j.parent.follow(p)
	}
	if p.started {
		j.start(p.Started)
	} else {
		j.waitsFor(p.WaitCause)
	}
	if p.failure != nil && !p.failure.Stopped {
		j.failures = append(j.failures, p.failure)
	}
}

func (p *pod) advance(obj *corev1.Pod, at seconds, removed bool) {
	p.markRestarts(obj, at)
	p.latest = obj
	p.Node = terminal.Plain(obj.Spec.NodeName)
	p.waitsFor(waitCause(obj))
	hasRun := obj.Status.Phase == corev1.PodRunning || obj.Status.Phase == corev1.PodSucceeded
	if hasRun || len(podlog.Started(obj)) > 0 {
		p.start(at)
	}
	p.failure = why.FailureOf(obj)
	p.Facts = nil
	if p.failure != nil {
		p.Facts = facts(p.failure.String())
	}
	if gang.Marked(obj) && !p.evicted {
		p.evicted = true
		p.mark(at, eviction, "%s", why.Disruption(obj))
	}
	switch {
	case obj.Status.Phase == corev1.PodSucceeded:
		p.end(at, succeeded)
	case obj.Status.Phase == corev1.PodFailed && !p.failure.Stopped:
		p.end(at, failed)
	case obj.Status.Phase == corev1.PodFailed, removed:
		p.end(at, stopped)
	}
}

// waitCause leaves out Muster's own gate, which every pod of a gang has for a moment.
func waitCause(obj *corev1.Pod) string {
	if tracking.Gated(obj) {
		return ""
	}
	for _, status := range tracking.Containers(obj) {
		waiting := status.State.Waiting
		if waiting != nil && waiting.Message != "" && status.LastTerminationState.Terminated == nil {
			return waiting.Message
		}
	}
	if scheduled := tracking.Condition(obj, corev1.PodScheduled); scheduled.Reason != corev1.PodReasonSchedulingGated {
		return scheduled.Message
	}
	if len(obj.Spec.SchedulingGates) > 0 {
		return "it has the scheduling gate " + obj.Spec.SchedulingGates[0].Name
	}
	return ""
}

func (p *pod) markRestarts(obj *corev1.Pod, at seconds) {
	before := map[string]int32{}
	for _, status := range tracking.Containers(p.latest) {
		before[status.Name] = status.RestartCount
	}
	for _, status := range tracking.Containers(obj) {
		if status.RestartCount <= before[status.Name] {
			continue
		}
		text := fmt.Sprintf("Restart %d of container %s in pod %s", status.RestartCount, status.Name, obj.Name)
		if exit := status.LastTerminationState.Terminated; exit != nil {
			text += fmt.Sprintf(", after exit code %d", exit.ExitCode)
		}
		p.mark(at, restart, "%s", text)
	}
}
