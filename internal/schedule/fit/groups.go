package fit

import (
	"fmt"
	"slices"
)

// NodeGroupLabel is the label by which Volcano puts nodes into groups.
const NodeGroupLabel = "volcano.sh/nodegroup-name"

// NodeGroups selects nodes by their group.
type NodeGroups struct {
	// In is empty if any group will do, and so will none.
	In, NotIn []string
}

// Empty reports whether all nodes are selected.
func (g NodeGroups) Empty() bool { return len(g.In)+len(g.NotIn) == 0 }

// Allow reports whether a node is selected.
func (g NodeGroups) Allow(n *Node) bool {
	group := n.Labels[NodeGroupLabel]
	return (len(g.In) == 0 || slices.Contains(g.In, group)) && !slices.Contains(g.NotIn, group)
}

// Within returns the shape of a like pod that must keep to some groups.
func (s *Shape) Within(groups NodeGroups) *Shape {
	if groups.Empty() {
		return s
	}
	confined := *s
	confined.groups = &groups
	confined.equivalenceKey += fmt.Sprintf("%q%q", groups.In, groups.NotIn)
	return &confined
}
