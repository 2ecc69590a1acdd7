package why

import (
	"context"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/client/view"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/fit"
)

// Cluster is the nodes, and what runs on them.
type Cluster struct {
	// Nodes is by name.
	Nodes map[string]*corev1.Node
	// Pods is set only if a pod of the job fits no node.
	Pods []*corev1.Pod
}

// ClusterOf returns one without pods.
func ClusterOf(nodes []*corev1.Node) *Cluster {
	c := &Cluster{Nodes: map[string]*corev1.Node{}}
	for _, node := range nodes {
		c.Nodes[node.Name] = node
	}
	return c
}

// emptyCatalog has no namespaces and no storage objects.
var emptyCatalog = sync.OnceValue(func() plan.View {
	// Only an object can make this fail.
	catalog, _ := view.Of(context.Background(), fit.Watches(nil), nil)
	return catalog
})

// empty returns the nodes with nothing on them, or nil if they are not known.
func (c *Cluster) empty() *fit.Cluster {
	if c == nil {
		return nil
	}
	var nodes []*fit.Node
	for _, name := range slices.Sorted(maps.Keys(c.Nodes)) {
		nodes = append(nodes, fit.NewNode(c.Nodes[name]))
	}
	return fit.New(emptyCatalog(), nodes)
}

func (c *Cluster) allocatable() fit.Amounts {
	sum := fit.Amounts{}
	for _, node := range c.Nodes {
		sum.Add(fit.AmountsOf(node.Status.Allocatable), 1)
	}
	return sum
}
