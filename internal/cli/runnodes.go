package cli

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/local/node"
)

// nodesAmong returns the Node objects of the input. It must see them before their status is dropped.
func nodesAmong(objects []manifest.Object) (nodes []*corev1.Node, obstacles []manifest.Obstacle) {
	for _, obj := range objects {
		if obj.GroupVersionKind() != plan.Nodes.GroupVersionKind {
			continue
		}
		decoded := &corev1.Node{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, decoded); err != nil {
			obstacles = append(obstacles, obj.Obstacle("", err.Error(), "Correct it."))
		}
		if decoded.Name == "" {
			obstacles = append(obstacles, obj.Obstacle("metadata.name", "is missing", "Give each node a name."))
		}
		if len(nodes) == node.MaxNodes {
			problem := fmt.Sprintf("a local cluster has at most %d nodes", node.MaxNodes)
			return nil, append(obstacles, obj.Obstacle("", problem, "Use 'muster plan --replay' for a larger one."))
		}
		nodes = append(nodes, decoded)
	}
	return nodes, obstacles
}

// withoutNodes leaves out those that the local cluster has registered itself.
func withoutNodes(items []submit.Item) []submit.Item {
	isNode := func(item submit.Item) bool { return item.Object.GroupVersionKind() == plan.Nodes.GroupVersionKind }
	return slices.DeleteFunc(slices.Clone(items), isNode)
}
