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
	cause  string
}

// matchFailurePolicy applies the first rule that matches. With none, the failure counts.
func matchFailurePolicy(
	policy *batchv1.PodFailurePolicy,
	conditions []corev1.PodCondition,
	containers []corev1.ContainerStatus,
) policyMatch {
	if policy != nil {
		for i, rule := range policy.Rules {
			cause := matchConditions(rule.OnPodConditions, conditions)
			if rule.OnExitCodes != nil {
				cause = matchExitCodes(rule.OnExitCodes, containers)
			}
			if cause != "" {
				return policyMatch{action: rule.Action, rule: i, cause: cause}
			}
		}
	}
	return policyMatch{action: batchv1.PodFailurePolicyActionCount}
}

func matchExitCodes(
	want *batchv1.PodFailurePolicyOnExitCodesRequirement,
	containers []corev1.ContainerStatus,
) (cause string) {
	for _, container := range containers {
		exit := container.State.Terminated
		if exit == nil || exit.ExitCode == 0 || (want.ContainerName != nil && *want.ContainerName != container.Name) {
			continue
		}
		if slices.Contains(want.Values, exit.ExitCode) == (want.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn) {
			return fmt.Sprintf("container %s ended with exit code %d", container.Name, exit.ExitCode)
		}
	}
	return ""
}

func matchConditions(
	patterns []batchv1.PodFailurePolicyOnPodConditionsPattern,
	conditions []corev1.PodCondition,
) (cause string) {
	for _, condition := range conditions {
		if slices.Contains(
			patterns,
			batchv1.PodFailurePolicyOnPodConditionsPattern{Type: condition.Type, Status: condition.Status},
		) {
			return fmt.Sprintf("it has the condition %s=%s", condition.Type, condition.Status)
		}
	}
	return ""
}
