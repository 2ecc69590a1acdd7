package batchjob

import (
	"math/rand/v2"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

func oneOf[T any](r *rand.Rand, values ...T) T { return values[r.IntN(len(values))] }

func upTo[T any](r *rand.Rand, most int, draw func() T) []T {
	values := make([]T, 1+r.IntN(most))
	for i := range values {
		values[i] = draw()
	}
	return values
}

func drawCondition(r *rand.Rand) corev1.PodCondition {
	return corev1.PodCondition{
		Type:   oneOf(r, corev1.DisruptionTarget, corev1.PodReady, "Custom"),
		Status: oneOf(r, corev1.ConditionTrue, corev1.ConditionFalse),
	}
}

func drawFailureRule(r *rand.Rand) batchv1.PodFailurePolicyRule {
	rule := batchv1.PodFailurePolicyRule{
		Action: oneOf[batchv1.PodFailurePolicyAction](r, "FailJob", "FailIndex", "Ignore", "Count"),
	}
	if r.IntN(2) == 0 {
		rule.OnExitCodes = &batchv1.PodFailurePolicyOnExitCodesRequirement{
			ContainerName: oneOf(r, nil, new("a"), new("b")),
			Operator: oneOf(
				r,
				batchv1.PodFailurePolicyOnExitCodesOpIn,
				batchv1.PodFailurePolicyOnExitCodesOpNotIn,
			),
			Values: upTo(r, 3, func() int32 { return r.Int32N(4) }),
		}
		return rule
	}
	rule.OnPodConditions = upTo(r, 2, func() batchv1.PodFailurePolicyOnPodConditionsPattern {
		c := drawCondition(r)
		return batchv1.PodFailurePolicyOnPodConditionsPattern{Type: c.Type, Status: c.Status}
	})
	return rule
}

func drawContainer(r *rand.Rand) corev1.ContainerStatus {
	exit := oneOf(
		r,
		nil,
		&corev1.ContainerStateTerminated{ExitCode: r.Int32N(4)},
		&corev1.ContainerStateTerminated{ExitCode: r.Int32N(4)},
	)
	return corev1.ContainerStatus{Name: oneOf(r, "a", "b"), State: corev1.ContainerState{Terminated: exit}}
}

// naiveRuleHolds lists every fact that would satisfy a rule, and looks each up in the pod.
func naiveRuleHolds(
	rule batchv1.PodFailurePolicyRule,
	conditions []corev1.PodCondition,
	containers []corev1.ContainerStatus,
) bool {
	facts := map[[2]any]bool{}
	for _, c := range conditions {
		facts[[2]any{c.Type, c.Status}] = true
	}
	for _, c := range containers {
		if c.State.Terminated != nil {
			facts[[2]any{c.Name, c.State.Terminated.ExitCode}] = true
		}
	}
	holds := false
	for _, pattern := range rule.OnPodConditions {
		holds = holds || facts[[2]any{pattern.Type, pattern.Status}]
	}
	if want := rule.OnExitCodes; want != nil {
		listed := map[int32]bool{}
		for _, code := range want.Values {
			listed[code] = true
		}
		for _, name := range []string{"a", "b"} {
			for code := int32(1); code < 4; code++ {
				applies := (want.Operator == "In" && listed[code]) || (want.Operator == "NotIn" && !listed[code])
				holds = holds ||
					(applies && facts[[2]any{name, code}] && (want.ContainerName == nil || *want.ContainerName == name))
			}
		}
	}
	return holds
}

func TestFailurePolicyAgreesWithNaiveTwin(t *testing.T) {
	reached := map[batchv1.PodFailurePolicyAction]bool{}
	for seed := range uint64(5000) {
		r := rand.New(rand.NewPCG(seed, 0))
		rules := upTo(r, 4, func() batchv1.PodFailurePolicyRule { return drawFailureRule(r) })
		conditions := upTo(r, 2, func() corev1.PodCondition { return drawCondition(r) })
		containers := upTo(r, 3, func() corev1.ContainerStatus { return drawContainer(r) })
		wantAction := batchv1.PodFailurePolicyActionCount
		wantRule := 0
		for i := len(rules) - 1; i >= 0; i-- {
			if naiveRuleHolds(rules[i], conditions, containers) {
				wantAction = rules[i].Action
				wantRule = i
			}
		}
		got := matchFailurePolicy(&batchv1.PodFailurePolicy{Rules: rules}, conditions, containers)
		if got.action != wantAction || got.rule != wantRule {
			t.Fatalf("seed %d: got %s by rule %d, want %s by rule %d", seed, got.action, got.rule, wantAction, wantRule)
		}
		reached[got.action] = true
	}
	if len(reached) != 4 {
		t.Errorf("only these actions were reached: %v", reached)
	}
}

func TestAMatchHasTheBuiltInControllersMessage(t *testing.T) {
	pod := &corev1.Pod{}
	pod.Namespace = "ns"
	pod.Name = "a"
	match := policyMatch{action: batchv1.PodFailurePolicyActionFailJob, rule: 2}
	match.condition = &corev1.PodCondition{Type: corev1.DisruptionTarget}
	want := "Pod ns/a has condition DisruptionTarget matching FailJob rule at index 2"
	if got := match.message(pod); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	match.container = &corev1.ContainerStatus{Name: "main"}
	match.container.State.Terminated = &corev1.ContainerStateTerminated{ExitCode: 42}
	want = "Container main for pod ns/a failed with exit code 42 matching FailJob rule at index 2"
	if got := match.message(pod); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
