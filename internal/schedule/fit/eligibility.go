package fit

import (
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeunschedulable"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/tainttoleration"
)

// maxEligibilities bounds those that are kept, since each can be as large as the cluster.
const maxEligibilities = 256

// These plugins hold no state.
var (
	selectorPlugin = newPlugin(nodeaffinity.New, &config.NodeAffinityArgs{}, handle{})
	cordonPlugin   = newPlugin(nodeunschedulable.New, nil, handle{})
	taintPlugin    = newPlugin(tainttoleration.New, nil, handle{})
)

// eligibility is the verdict of the rules that no placement changes, for equivalent pods.
// A node is judged when it is first asked about, which on a full cluster is seldom.
type eligibility struct {
	shape    *Shape
	nodes    []*node
	rules    rules
	verdicts []verdict
}

type verdict uint8

const (
	unjudged verdict = iota
	eligible
	ineligible
)

func (c *Cluster) eligibilityOf(shape *Shape) *eligibility {
	equipment, key := c.equipmentRules(shape)
	key = shape.equivalenceKey + key
	e := c.eligibilities[key]
	if e != nil {
		return e
	}
	if len(c.eligibilities) == maxEligibilities {
		clear(c.eligibilities)
	}
	e = &eligibility{shape: shape, nodes: c.nodes, rules: equipment}
	c.eligibilities[key] = e
	return e
}

func nodeRules(shape *Shape) rules {
	all := rules{
		{says: "ruled out by its node selector or affinity", passes: startCycle(selectorPlugin, shape.Pod, nil).passes},
		{says: "being removed", passes: func(n *node) bool { return !isBeingRemoved(n.Node.Node) }},
		{says: "cordoned", passes: startCycle(cordonPlugin, shape.Pod, nil).passes},
		{says: "tainted", passes: startCycle(taintPlugin, shape.Pod, nil).passes},
	}
	if shape.groups != nil {
		inGroups := func(n *node) bool { return shape.groups.Allow(n.Node) }
		all = append(all, rule{says: "outside the node groups of its queue", passes: inGroups})
	}
	return all
}

func (e *eligibility) includes(n *node) bool {
	if e.verdicts == nil {
		e.rules = append(nodeRules(e.shape), e.rules...)
		e.verdicts = make([]verdict, len(e.nodes))
	}
	if e.verdicts[n.position] == unjudged {
		e.verdicts[n.position] = ineligible
		if e.rules.objection(n) == "" {
			e.verdicts[n.position] = eligible
		}
	}
	return e.verdicts[n.position] == eligible
}

func (e *eligibility) count() (nodes int) {
	for _, n := range e.nodes {
		if e.includes(n) {
			nodes++
		}
	}
	return nodes
}

// Suits reports whether a node exists and would take the pod if it were empty and large enough.
func (c *Cluster) Suits(shape *Shape, nodeName string) bool {
	n := c.byName[nodeName]
	return n != nil && c.eligibilityOf(shape).includes(n)
}

// Largest describes the nodes that suit a pod, by the most of each resource that any one of them has.
type Largest struct {
	Nodes             int
	Allocatable, Free Amounts
}

// LargestFor looks at all nodes that suit the pod.
func (c *Cluster) LargestFor(shape *Shape) Largest {
	e := c.eligibilityOf(shape)
	allocatable := c.newVector()
	free := c.newVector()
	for _, n := range c.nodes {
		if e.includes(n) {
			allocatable.raiseTo(n.capacity)
			free.raiseTo(n.free)
		}
	}
	return Largest{Nodes: e.count(), Allocatable: c.amountsOf(allocatable), Free: c.amountsOf(free)}
}
