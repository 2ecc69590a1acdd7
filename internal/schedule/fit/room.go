// Package fit works out where pods fit. It is pure: a Room is built from a view for one decision.
package fit

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"muster.dev/muster/internal/core/plan"
)

// Occupant is a pod on a node, or the promise of one.
type Occupant struct {
	Pod   *corev1.Pod
	Node  string
	Needs Amounts
}

// Room is some nodes and what is on them.
type Room struct {
	view   plan.View
	nodes  []*node
	byName map[string]*node
	// added lists the node of each occupant, in order, so that a trial can be undone.
	added []*node
	// repellers counts the occupants with a required anti-affinity, which concerns every other pod.
	repellers int
	// peopled is the scheduler's picture of the nodes. Few pods need it, so it is built on demand.
	peopled []fwk.NodeInfo

	// changed lists the node of each addition and removal.
	changed  []*node
	rankings map[rankingKey]*ranking
	// eligibilities are shared by all rooms on the same nodes.
	eligibilities map[string]*eligibility
}

// site is a node without its pods.
type site struct {
	*corev1.Node
	position    int
	allocatable Amounts
	devices     []corev1.ResourceName
	bare        fwk.NodeInfo
}

type node struct {
	*site
	free      Amounts
	occupants []Occupant
}

// New returns the room on nodes. Occupants of other nodes are ignored.
func New(view plan.View, nodes []*corev1.Node, occupants []Occupant) *Room {
	sites := &Room{view: view, eligibilities: map[string]*eligibility{}}
	for i, obj := range nodes {
		allocatable := AmountsOf(obj.Status.Allocatable)
		sites.nodes = append(
			sites.nodes,
			&node{site: &site{Node: obj, position: i, allocatable: allocatable, devices: devicesOf(allocatable)}},
		)
	}
	r := sites.Emptied()
	for _, o := range occupants {
		r.Add(o)
	}
	return r
}

// Emptied returns another room on the same nodes, with nothing in it.
func (r *Room) Emptied() *Room {
	empty := &Room{
		view:          r.view,
		byName:        make(map[string]*node, len(r.nodes)),
		rankings:      map[rankingKey]*ranking{},
		eligibilities: r.eligibilities,
	}
	for _, full := range r.nodes {
		n := &node{site: full.site, free: maps.Clone(full.allocatable)}
		empty.nodes = append(empty.nodes, n)
		empty.byName[n.Name] = n
	}
	return empty
}

// Capacity is the sum of the nodes' allocatable resources.
func (r *Room) Capacity() Amounts {
	total := Amounts{}
	for _, n := range r.nodes {
		total.Add(n.allocatable, 1)
	}
	return total
}

// Add puts an occupant on its node, whether or not it fits.
func (r *Room) Add(o Occupant) {
	n := r.byName[o.Node]
	if n == nil {
		return
	}
	n.free.Add(o.Needs, -1)
	n.occupants, r.added, r.changed = append(n.occupants, o), append(r.added, n), append(r.changed, n)
	if repels(o.Pod) {
		r.repellers++
	}
	if r.peopled != nil {
		r.peopled[n.position].(*framework.NodeInfo).AddPod(o.Pod)
	}
}

// undo takes off all but the first occupants that were added.
func (r *Room) undo(keep int) {
	for len(r.added) > keep {
		n := r.added[len(r.added)-1]
		o := n.occupants[len(n.occupants)-1]
		r.added = r.added[:len(r.added)-1]
		n.occupants = n.occupants[:len(n.occupants)-1]
		r.peopled = nil
		r.changed = append(r.changed, n)
		n.free.Add(o.Needs, 1)
		if repels(o.Pod) {
			r.repellers--
		}
	}
}

func (n *site) info() fwk.NodeInfo {
	if n.bare == nil {
		n.bare = framework.NewNodeInfo()
		n.bare.SetNode(n.Node)
	}
	return n.bare
}

func (r *Room) infos() []fwk.NodeInfo {
	if r.peopled == nil {
		for _, n := range r.nodes {
			info := framework.NewNodeInfo()
			info.SetNode(n.Node)
			for _, o := range n.occupants {
				info.AddPod(o.Pod)
			}
			r.peopled = append(r.peopled, info)
		}
	}
	return r.peopled
}

// Suits reports whether a node exists and would take the pod if it were empty and large enough.
func (r *Room) Suits(pod *corev1.Pod) func(node string) bool {
	rules := nodeRules(pod)
	return func(name string) bool { return r.byName[name] != nil && rules.objection(r.byName[name].info()) == "" }
}

// MostFree returns the most of each resource that is free on one node that suits the pod, and how many do.
func (r *Room) MostFree(pod *corev1.Pod) (most Amounts, suited int) {
	suits := r.Suits(pod)
	for _, n := range r.nodes {
		if suits(n.Name) {
			most = Max(most, n.free)
			suited++
		}
	}
	return most, suited
}

// Admit adds an occupant if its node can take it, judging by that node alone.
func (r *Room) Admit(o Occupant) bool {
	n := r.byName[o.Node]
	volumes, missing := volumeRule(r.view, o.Pod)
	fits := n != nil && n.free.Covers(o.Needs) && missing == "" &&
		append(nodeRules(o.Pod), volumes).objection(n.info()) == "" &&
		(!usesHostPorts(o.Pod) || (rules{portRule(o.Pod)}).objection(r.infos()[n.position]) == "")
	if fits {
		r.Add(o)
	}
	return fits
}
