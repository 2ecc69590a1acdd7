package why

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/client/view"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/devices"
	"muster.dev/muster/internal/schedule/fit"
)

// Cluster is the nodes, and what runs on them.
type Cluster struct {
	// Nodes is by name.
	Nodes map[string]*corev1.Node
	// Pods is set only if a pod of the job fits no node.
	Pods []*corev1.Pod
	// Classes may serve resources that no node lists. ClassesUnread is set if the user may not list them.
	Classes       []*resourceapi.DeviceClass
	ClassesUnread bool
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

// mayServeByClass reports whether the nodes may have more of a resource than they list. The cluster may be nil.
func (c *Cluster) mayServeByClass(name corev1.ResourceName) bool {
	if devices.IsImplicit(name) || strings.HasPrefix(string(name), devices.ClassPrefix) {
		return true
	}
	if c == nil || !fit.IsDevice(name) {
		return false
	}
	serves := func(class *resourceapi.DeviceClass) bool {
		return ptr.Deref(class.Spec.ExtendedResourceName, "") == string(name)
	}
	return slices.ContainsFunc(c.Classes, serves) || (c.ClassesUnread && c.allocatable()[name] == 0)
}

// ofNodes leaves out the needs that only a forecast can judge, since it reads the slices and claims too.
func (c *Cluster) ofNodes(needs fit.Amounts) fit.Amounts {
	listed := maps.Clone(needs)
	maps.DeleteFunc(listed, func(name corev1.ResourceName, _ int64) bool { return c.mayServeByClass(name) })
	return listed
}
