package script

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/plan"
)

// RackLabel has the racks of a script's nodes.
const RackLabel = "muster.dev/rack"

// createRack is "rack name CPUS…", for the nodes name1, name2 and so on.
func (s *Stage) createRack(ctx context.Context, line Line) error {
	rack := line.Word(0)
	for i, cpus := range line.Words[1:] {
		if err := s.createNode(ctx, Line{Words: []string{fmt.Sprint(rack, i+1), cpus, "p", rack}}); err != nil {
			return err
		}
	}
	return nil
}

// createHyperNode is "hypernode name TIER MEMBER…". A member of tier 1 is a rack, and any other a HyperNode.
func (s *Stage) createHyperNode(ctx context.Context, line Line) error {
	tier := line.Number(1, 1)
	format := "{type: HyperNode, selector: {exactMatch: {name: %s}}}"
	if tier == 1 {
		format = "{type: Node, selector: {labelMatch: {matchLabels: {" + RackLabel + ": %s}}}}"
	}
	var members []string
	for _, name := range line.Words[2:] {
		members = append(members, fmt.Sprintf(format, name))
	}
	const fields = "{spec: {tier: %d, tierName: level-%[1]d, members: [%s]}}"
	body := fmt.Sprintf(fields, tier, strings.Join(members, ", "))
	return s.createFrom(ctx, plan.HyperNodes.Resource, line.Word(0), body)
}

// Near returns Kueue's annotations for a pod template. It takes "required", "preferred" or the size of a slice,
// each of which is about racks, or "" for none.
func Near(how string) string {
	const prefix = "kueue.x-k8s.io/podset-"
	switch how {
	case "":
		return "{}"
	case "required", "preferred":
		return fmt.Sprintf("{%s%s-topology: %s}", prefix, how, RackLabel)
	default:
		return fmt.Sprintf("{%sslice-required-topology: %s, %[1]sslice-size: %[3]q}", prefix, RackLabel, how)
	}
}

// describeRacks tells the racks that a job's active pods are in, and their nodes in the order of their slots.
func (f Facts) describeRacks(s *Stage, made []*corev1.Pod) {
	pods := slices.DeleteFunc(made, func(pod *corev1.Pod) bool {
		return pod == nil || !Active(pod) || pod.Spec.NodeName == ""
	})
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return strings.Compare(slotOf(a), slotOf(b)) })
	racks := map[string]bool{}
	f["order"] = ""
	for _, pod := range pods {
		f.add("order", pod.Spec.NodeName)
		if node := s.Get(plan.Nodes.Resource, pod.Spec.NodeName); node != nil {
			racks[node.GetLabels()[RackLabel]] = true
		}
	}
	f["racks"] = sortedKeys(racks)
}
