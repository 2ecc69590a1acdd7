package sim

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/test/script"
)

// move is a sort of line. It returns "" if there is nothing to do it to.
type move struct {
	name   string
	weight int
	line   func(*explorer) string
}

var kubeletMoves = []move{
	{name: "start", weight: 10, line: onPod("start %s", inPhase(corev1.PodPending))},
	{name: "succeed", weight: 25, line: onPod("succeed %s", running)},
	{name: "fail", weight: 12, line: func(e *explorer) string {
		return e.podLine("fail %s "+pick(e, "1", "1", "42", "143"), running)
	}},
	{name: "end unaware of a delete", weight: 5, line: func(e *explorer) string {
		return e.podLine(pick(e, "succeed %s unaware", "fail %s 1 unaware"), deletedGracefully)
	}},
	{name: "restart", weight: 8, line: onPod("restart %s", func(pod *corev1.Pod) bool {
		return running(pod) && pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure
	})},
}

// userMoves apply to any kind of job.
var userMoves = []move{
	{name: "flip", weight: 2, line: onPod("flip %s", inPhase(corev1.PodSucceeded))},
	{name: "evict", weight: 4, line: onPod("evict %s", running)},
	{name: "delete a pod", weight: 4, line: onPod("delete %s", anyPod)},
	{name: "force-delete a pod", weight: 4, line: onPod("delete %s force", anyPod)},
	{name: "delete a job", weight: 1, line: onJob("delete %s")},
	{name: "delete a job in the foreground", weight: 1, line: onJob("delete %s foreground")},
	{name: "orphan a job's pods", weight: 1, line: onJob("delete %s orphan")},
	{name: "delete the namespace", weight: 1, line: func(e *explorer) string {
		return when(e.chance(0.3), "delete-namespace")
	}},
	{name: "set a quota", weight: 5, line: func(e *explorer) string {
		if e.stage.Get(plan.Quotas.Resource, "q") == nil {
			return fmt.Sprintf("create ResourceQuota/q {spec: {hard: {pods: %d}}}", e.IntN(4))
		}
		return pick(e, "delete ResourceQuota/q", fmt.Sprintf("edit ResourceQuota/q {hard: {pods: %d}}", e.IntN(5)))
	}},
}

func running(pod *corev1.Pod) bool { return !script.Ended(pod) }

func anyPod(*corev1.Pod) bool { return true }

func inPhase(phase corev1.PodPhase) func(*corev1.Pod) bool {
	return func(pod *corev1.Pod) bool { return pod.Status.Phase == phase }
}

// deletedGracefully tells the pods whose kubelet has had time not to hear of the delete.
func deletedGracefully(pod *corev1.Pod) bool {
	return running(pod) && ptr.Deref(pod.DeletionGracePeriodSeconds, 0) > 0
}

func when(condition bool, text string) string {
	if !condition {
		return ""
	}
	return text
}

func always(text string) func(*explorer) string { return func(*explorer) string { return text } }

func onJob(format string) func(*explorer) string {
	return func(e *explorer) string { return fmt.Sprintf(format, pick(e, e.jobs...)) }
}

func onPod(format string, eligible func(*corev1.Pod) bool) func(*explorer) string {
	return func(e *explorer) string { return e.podLine(format, eligible) }
}

// podLine picks a pod, and names it in a way that still means something in a shrunk script.
func (e *explorer) podLine(format string, eligible func(*corev1.Pod) bool) string {
	var targets []string
	for _, job := range e.jobs {
		for i, pod := range e.stage.PodsOf(job) {
			if pod != nil && eligible(pod) {
				targets = append(targets, fmt.Sprint(job, "@", i))
			}
		}
	}
	if len(targets) == 0 {
		return ""
	}
	return fmt.Sprintf(format, pick(e, targets...))
}
