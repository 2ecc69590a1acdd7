package batchjob

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

// policyMatch is what a pod failure policy makes of a failed pod.
type policyMatch struct {
	action batchv1.PodFailurePolicyAction
	rule   int
	// A rule matches either a container or a condition.
	container *corev1.ContainerStatus
	condition *corev1.PodCondition
}

// matchFailurePolicy applies the first rule that matches. With none, the failure counts.
func matchFailurePolicy(
	policy *batchv1.PodFailurePolicy,
	conditions []corev1.PodCondition,
	containers []corev1.ContainerStatus,
) policyMatch {
	if policy == nil {
		return policyMatch{action: batchv1.PodFailurePolicyActionCount}
	}
	for i, rule := range policy.Rules {
		match := policyMatch{action: rule.Action, rule: i}
		if rule.OnExitCodes != nil {
			match.container = matchExitCodes(rule.OnExitCodes, containers)
		} else {
			match.condition = matchConditions(rule.OnPodConditions, conditions)
		}
		if match.container != nil || match.condition != nil {
			return match
		}
	}
	return policyMatch{action: batchv1.PodFailurePolicyActionCount}
}

// message is that of the Job's conditions after a match. It has the built-in controller's format, because
// clients such as JobSet match on it.
func (m policyMatch) message(pod *corev1.Pod) string {
	name := pod.Namespace + "/" + pod.Name
	rule := fmt.Sprintf("matching %s rule at index %d", m.action, m.rule)
	if m.container == nil {
		return fmt.Sprintf("Pod %s has condition %s %s", name, m.condition.Type, rule)
	}
	code := m.container.State.Terminated.ExitCode
	return fmt.Sprintf("Container %s for pod %s failed with exit code %d %s", m.container.Name, name, code, rule)
}

func matchExitCodes(
	want *batchv1.PodFailurePolicyOnExitCodesRequirement,
	containers []corev1.ContainerStatus,
) *corev1.ContainerStatus {
	wantListed := want.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn
	for i, container := range containers {
		exit := container.State.Terminated
		failed := exit != nil && exit.ExitCode != 0
		named := want.ContainerName == nil || *want.ContainerName == container.Name
		if failed && named && slices.Contains(want.Values, exit.ExitCode) == wantListed {
			return &containers[i]
		}
	}
	return nil
}

func matchConditions(
	patterns []batchv1.PodFailurePolicyOnPodConditionsPattern,
	conditions []corev1.PodCondition,
) *corev1.PodCondition {
	for i, condition := range conditions {
		pattern := batchv1.PodFailurePolicyOnPodConditionsPattern{Type: condition.Type, Status: condition.Status}
		if slices.Contains(patterns, pattern) {
			return &conditions[i]
		}
	}
	return nil
}
