package volcanojob

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/tracking"
)

const allFinished = "AllPodsFinished"

// judge ends a job by its pods' outcomes.
func (p *pass) judge() {
	if p.ledger.Verdict != nil || len(p.slots) == 0 {
		return
	}
	spec := &p.job.Spec
	var succeeded, failed int
	for _, t := range spec.Tasks {
		succeeded += p.ledger.Tasks[t.Name].Succeeded.Len()
		failed += p.ledger.Tasks[t.Name].Failed.Len()
	}
	needed := int(ptr.Deref(spec.MinSuccess, spec.MinAvailable))
	tally := fmt.Sprintf("%d pods succeeded, and the job needs %d", succeeded, needed)
	if spec.MinSuccess != nil && succeeded >= needed {
		p.conclude(volcano.Completed, "MinSuccessReached", tally)
		return
	}
	// A policy's timeout may still restart a failed pod.
	if succeeded+failed < len(p.slots) || len(p.ledger.Timers) > 0 {
		return
	}
	if shortfall := p.taskShortfall(); shortfall != "" || succeeded < needed {
		message := cmp.Or(shortfall, tally)
		if i := slices.IndexFunc(p.slots, failedByKubelet); i >= 0 {
			message += "; " + failureOf(p.slots[i])
		}
		p.conclude(volcano.Failed, "TooFewSucceeded", message)
		return
	}
	p.conclude(volcano.Completed, allFinished, tally)
}

// taskShortfall describes the first task that has fewer successes than its own minimum, or returns "".
func (p *pass) taskShortfall() string {
	if !taskMinimumsApply(&p.job.Spec) {
		return ""
	}
	for _, t := range p.job.Spec.Tasks {
		if succeeded := p.ledger.Tasks[t.Name].Succeeded.Len(); succeeded < int(*t.MinAvailable) {
			return fmt.Sprintf("%d pods of task %s succeeded, and it needs %d", succeeded, t.Name, *t.MinAvailable)
		}
	}
	return ""
}

// failureOf says that a slot's pod has failed. It quotes the kubelet if that refused or evicted the pod, since no
// container's exit code or log would then say why.
func failureOf(s *slot) string {
	text := "pod " + s.name + " failed"
	if !failedByKubelet(s) {
		return text + exitOf(s.pod)
	}
	status := s.pod.Status
	return fmt.Sprintf("%s on node %s (%s): %s", text, s.pod.Spec.NodeName, status.Reason, status.Message)
}

// exitOf takes a pod that may be nil.
func exitOf(pod *corev1.Pod) string {
	if pod == nil {
		return ""
	}
	for _, status := range tracking.Containers(pod) {
		if exit := status.State.Terminated; exit != nil && exit.ExitCode != 0 {
			return fmt.Sprintf(" with exit code %d", exit.ExitCode)
		}
	}
	return ""
}

func failedByKubelet(s *slot) bool {
	return s.pod != nil && s.pod.Status.Phase == corev1.PodFailed && s.pod.Status.Reason != ""
}
