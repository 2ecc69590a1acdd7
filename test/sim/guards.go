package sim

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/test/script"
)

const guardLabel = "muster.dev/guard"

// probeChores have kubelets start guards, and make them Ready while their gate is open and their operand is not
// labelled sick.
func (w *World) probeChores(pods []*corev1.Pod) (chores []chore) {
	for _, guard := range pods {
		if guard.Labels[guardLabel] == "" || !script.Active(guard) || w.held["kubelet"] {
			continue
		}
		_, gate := podutil.GetPodCondition(&guard.Status, guard.Spec.ReadinessGates[0].ConditionType)
		ready := gate != nil && slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
			return pod.Labels["app"] == "operand" && pod.Spec.NodeName == guard.Spec.NodeName &&
				pod.Labels["sick"] == ""
		})
		if guard.Status.Phase == corev1.PodRunning && ready == podutil.IsPodReady(guard) {
			continue
		}
		chores = append(chores, w.editing(found(guard), engine.Status, func(obj plan.Object) {
			status := &obj.(*corev1.Pod).Status
			status.Phase, status.Conditions = corev1.PodRunning, slices.DeleteFunc(
				status.Conditions,
				func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady },
			)
			if ready {
				status.Conditions = append(
					status.Conditions,
					corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue},
				)
			}
		}))
	}
	return chores
}

func (w *World) disruptionChores(pods []*corev1.Pod) (chores []chore) {
	for _, budget := range script.All(w.stage, plan.Budgets) {
		status := policyv1.PodDisruptionBudgetStatus{
			ObservedGeneration: budget.Generation,
			DesiredHealthy:     budget.Spec.MinAvailable.IntVal,
		}
		for _, pod := range pods {
			if pod.Labels[guardLabel] == budget.Spec.Selector.MatchLabels[guardLabel] && script.Active(pod) &&
				podutil.IsPodReady(pod) {
				status.CurrentHealthy++
			}
		}
		status.DisruptionsAllowed = max(0, status.CurrentHealthy-status.DesiredHealthy)
		if status.String() != budget.Status.String() {
			chores = append(
				chores,
				w.editing(
					script.Found{Ref: plan.Budgets.Ref(budget), Object: budget},
					engine.Status,
					func(obj plan.Object) {
						obj.(*policyv1.PodDisruptionBudget).Status = status
					},
				),
			)
		}
	}
	return chores
}

var memberNames = []string{"m1", "m2", "m3", "m4"}

func onMember(format string) func(*explorer) string {
	return func(e *explorer) string { return fmt.Sprintf(format, pick(e, memberNames...)) }
}

// guardMoves replace those of jobs in the seeds that have a PodGuard.
var (
	drainMoves = []move{
		{name: "drain", weight: 12, line: onMember("drain %s anyhow")},
		{name: "uncordon", weight: 10, line: onMember("uncordon %s")},
		{name: "end a terminating guard", weight: 30, line: func(*explorer) string { return "fail g~ 143" }},
	}
	guardMoves = []move{
		{
			name:   "upgrade the guards",
			weight: 3,
			line:   func(e *explorer) string { return fmt.Sprintf("edit PodGuard/g {image: v%d}", e.IntN(9)) },
		},
		{name: "add a member", weight: 2, line: onMember("member %s")},
		{name: "delete a member", weight: 1, line: onMember("delete Node/%s")},
		{name: "relabel a member", weight: 3, line: func(e *explorer) string {
			return onMember(
				"patch Node/%s {metadata: {labels: {role: " + pick(e, "member", "member", "other") + "}}}",
			)(
				e,
			)
		}},
		{name: "sicken or heal an operand", weight: 3, line: func(e *explorer) string {
			return onMember(
				"patch Pod/operand-%s {metadata: {labels: {sick: " + pick(e, "null", "null", "very") + "}}}",
			)(
				e,
			)
		}},
		{name: "end a guard", weight: 1, line: onMember("fail Pod/g-guard-%s 1")},
		{
			name:   "set a floor",
			weight: 1,
			line:   func(e *explorer) string { return fmt.Sprintf("edit PodGuard/g {minAvailable: %d}", e.IntN(3)) },
		},
	}
)

func (e *explorer) guardLines() (lines []string) {
	for _, name := range memberNames[:3+e.IntN(2)] {
		lines = append(lines, "member "+name)
	}
	return append(
		lines,
		fmt.Sprintf(
			"guard g {maxUnavailable: %d, unhealthyPodEvictionPolicy: %s}",
			pick(e, 1, 1, 2),
			pick(e, "IfHealthyBudget", "AlwaysAllow"),
		),
		when(e.chance(0.8), "run"),
	)
}
