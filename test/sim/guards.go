package sim

import (
	"fmt"
	"reflect"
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
			status.Phase = corev1.PodRunning
			status.Conditions = slices.DeleteFunc(status.Conditions, func(c corev1.PodCondition) bool {
				return c.Type == corev1.PodReady
			})
			if ready {
				condition := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue}
				status.Conditions = append(status.Conditions, condition)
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
		if reflect.DeepEqual(status, budget.Status) {
			continue
		}
		target := script.Found{Ref: plan.Budgets.Ref(budget), Object: budget}
		chores = append(chores, w.editing(target, engine.Status, func(obj plan.Object) {
			obj.(*policyv1.PodDisruptionBudget).Status = status
		}))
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
		{name: "end a terminating guard", weight: 30, line: always("fail g~ 143")},
	}
	guardMoves = []move{
		{name: "upgrade the guards", weight: 3, line: func(e *explorer) string {
			return fmt.Sprintf("edit PodGuard/g {image: v%d}", e.IntN(9))
		}},
		{name: "add a member", weight: 2, line: onMember("member %s")},
		{name: "delete a member", weight: 1, line: onMember("delete Node/%s")},
		{name: "relabel a member", weight: 3, line: func(e *explorer) string {
			role := pick(e, "member", "member", "other")
			return fmt.Sprintf("patch Node/%s {metadata: {labels: {role: %s}}}", pick(e, memberNames...), role)
		}},
		{name: "sicken or heal an operand", weight: 3, line: func(e *explorer) string {
			sick := pick(e, "null", "null", "very")
			return fmt.Sprintf("patch Pod/operand-%s {metadata: {labels: {sick: %s}}}", pick(e, memberNames...), sick)
		}},
		{name: "end a guard", weight: 1, line: onMember("fail Pod/g-guard-%s 1")},
		{name: "set a floor", weight: 1, line: func(e *explorer) string {
			return fmt.Sprintf("edit PodGuard/g {minAvailable: %d}", e.IntN(3))
		}},
	}
)

func (e *explorer) guardLines() (lines []string) {
	for _, name := range memberNames[:3+e.IntN(2)] {
		lines = append(lines, "member "+name)
	}
	spec := &draft{explorer: e}
	spec.add("maxUnavailable: %d", pick(e, 1, 1, 2))
	spec.add("unhealthyPodEvictionPolicy: %s", pick(e, "IfHealthyBudget", "AlwaysAllow"))
	return append(lines, "guard g "+spec.String(), when(e.chance(0.8), "run"))
}
