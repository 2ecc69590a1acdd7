package audit

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"
)

// labelled has the labels of each node, or of each namespace, over time.
type labelled map[string]*revisions[labels.Set]

func (l labelled) observe(w *Write) {
	name := w.Object.GetName()
	if l[name] == nil {
		l[name] = &revisions[labels.Set]{}
	}
	l[name].replace(w.Object.GetLabels(), w.At, maps.Equal)
}

func (l labelled) since(name string, t time.Time) []labels.Set {
	if l[name] == nil {
		return []labels.Set{nil}
	}
	return l[name].since(t)
}

func (l labelled) ever(name string) []labels.Set { return l.since(name, time.Time{}) }

func (g *gangs) observeQueue(w *Write, queue *scheduling.Queue) {
	tree := g.trees.current()
	if before := tree[queue.Name]; before == nil || w.Change == Removed || !sameRules(before, queue) {
		g.trees.replace(tree.after(w, queue), w.At, never)
	}
}

// knowsTrees is false for a history of the first release, which had no tree of queues and recorded no namespaces.
func (g *gangs) knowsTrees() bool { return len(g.namespaces) > 0 }

// inAnyTree reports whether something holds for any state of the queues that the sender of a write may have seen.
func (g *gangs) inAnyTree(w *Write, holds func(queueTree) bool) bool {
	return slices.ContainsFunc(g.trees.since(g.horizon(w)), holds)
}

// checkAdmitted checks the write that first gives a gang room, or a claim to it.
func (g *gangs) checkAdmitted(gang *gangLife) {
	queue := gang.Spec.Queue
	serves := func(t queueTree) bool {
		seen := g.namespaces.since(gang.Namespace, g.horizon(gang.last))
		return slices.ContainsFunc(seen, func(namespace labels.Set) bool { return t.serves(queue, namespace) })
	}
	switch report := g.about(gang.last); {
	case !g.knowsTrees():
		return
	case !g.inAnyTree(gang.last, func(t queueTree) bool { return !t.detached(queue) }):
		report(WholeGangs, "gang %s got room in the queue %s, which has no way to the root", gang.Name, queue)
	case !g.inAnyTree(gang.last, serves):
		report(WholeGangs, "gang %s got room in the queue %s, which is not for its namespace", gang.Name, queue)
	}
}

func (g *gangs) checkNodeGroup(gang *gangLife, node string) {
	mayUse := func(t queueTree) bool {
		seen := g.nodeLabels.since(node, g.horizon(gang.last))
		return slices.ContainsFunc(seen, func(l labels.Set) bool { return t.mayUse(gang.Spec.Queue, l) })
	}
	if g.knowsTrees() && !g.inAnyTree(gang.last, mayUse) {
		report := g.about(gang.last)
		report(WholeGangs, "gang %s got room on node %s, outside the node groups of its queue", gang.Name, node)
	}
}

// usage is by the queue that gangs name.
type usage map[string]quantities

func (u usage) add(queue string, amount quantities) {
	if u[queue] == nil {
		u[queue] = quantities{}
	}
	u[queue].add(amount)
}

// below sums a queue and its descendants.
func (u usage) below(t queueTree, ancestor string) quantities {
	sum := quantities{}
	for queue, used := range u {
		if t.within(queue, ancestor) {
			sum.add(used)
		}
	}
	return sum
}

// seated sums the seats, and the sums that are held beyond them.
func (g *gangs) seated() usage {
	used := usage{}
	for _, gang := range g.current {
		used.add(gang.Spec.Queue, gang.use())
	}
	return used
}

// excess is a queue that has more of a resource than it may. The zero excess is none.
type excess struct {
	queue    string
	resource corev1.ResourceName
}

// overCapability looks at a queue and its ancestors, for the resources of which a write has added some.
// It accepts what is within any capabilities that the sender may have seen.
func (g *gangs) overCapability(w *Write, queue string, used usage, added quantities) (found excess) {
	for _, t := range g.trees.since(g.horizon(w)) {
		if g.knowsTrees() {
			found = t.excess(queue, used, added)
		} else {
			found = queueTree{queue: t[queue]}.excess(queue, used, added)
		}
		if found.queue == "" {
			break
		}
	}
	return found
}

func (t queueTree) excess(queue string, used usage, added quantities) excess {
	for _, name := range t.path(queue) {
		limit := t.capability(name)
		if len(limit) == 0 {
			continue
		}
		sum := used.below(t, name).of(added)
		maps.DeleteFunc(sum, func(resource corev1.ResourceName, _ float64) bool {
			_, limited := limit[resource]
			return !limited
		})
		if resource := sum.above(limit); resource != "" {
			return excess{queue: name, resource: resource}
		}
	}
	return excess{}
}

func (g *gangs) checkCapability(gang *gangLife, added quantities) {
	if over := g.overCapability(gang.last, gang.Spec.Queue, g.seated(), added); over.queue != "" {
		report := g.about(gang.last)
		report(WholeGangs, "the queue %s has been given more %s than its capability", over.queue, over.resource)
	}
}
