package podgroup

import (
	"fmt"

	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
)

// topologyProblems has the fields that ask for a network topology. A hard one keeps the group waiting.
func topologyProblems(spec *scheduling.PodGroupSpec) (problems []workload.Problem) {
	note := func(field string, topology *scheduling.NetworkTopologySpec) {
		if topology == nil {
			return
		}
		problem := workload.Problem{Field: field, Text: "Muster does not place by network topology"}
		if topology.Mode != scheduling.SoftNetworkTopologyMode {
			problem.Effect = workload.Waits
		}
		problems = append(problems, problem)
	}
	note("spec.networkTopology", spec.NetworkTopology)
	for i, policy := range spec.SubGroupPolicy {
		note(fmt.Sprintf("spec.subGroupPolicy[%d].networkTopology", i), policy.NetworkTopology)
	}
	return problems
}

// hardTopology is the cause of a group with a constraint that placing it would break.
func hardTopology(spec *scheduling.PodGroupSpec) tracking.Blocker {
	for _, problem := range topologyProblems(spec) {
		if problem.Effect == workload.Waits {
			return tracking.Blocker{Reason: tracking.Unsupported, Message: problem.Field + ": " + problem.Text}
		}
	}
	return tracking.Blocker{}
}
