package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"muster.dev/muster/api/v1alpha1"
)

// guards checks promise 6.
type guards struct {
	*findings
	specs   map[types.UID]*guardLife
	inOrder []*guardLife
	nodes   map[string]*corev1.Node
	// cordons has the write since which a node has been unschedulable.
	cordons map[string]*Write
}

type guardLife struct {
	*v1alpha1.PodGuard
	last    *Write
	budgets revisions[int]
	// posts has the write since which each node has needed a guard.
	posts map[string]*Write
	pods  map[types.UID]*podLife
	// drained has the eviction of a Ready guard, for each node that has been cordoned and matching ever since.
	drained map[string]*Write
	// loosened is the last write that took a node from it or lowered its floor.
	loosened *Write
}

func newGuards(f *findings) *guards {
	return &guards{
		findings: f,
		specs:    map[types.UID]*guardLife{},
		nodes:    map[string]*corev1.Node{},
		cordons:  map[string]*Write{},
	}
}

func (l *guardLife) covers(node *corev1.Node) bool {
	return node != nil && labels.SelectorFromValidatedSet(l.Spec.NodeSelector).Matches(labels.Set(node.Labels))
}

func (g *guards) observe(w *Write) {
	switch obj := w.Object.(type) {
	case *v1alpha1.PodGuard:
		g.observeSpec(w, obj)
	case *corev1.Node:
		g.observeNode(w, obj)
	case *corev1.Pod:
		if l := g.specs[controllerUID(obj)]; l != nil && l.DeletionTimestamp == nil && l.last.Change != Removed {
			g.observeGuard(l, w)
		}
	}
}

func (g *guards) observeSpec(w *Write, spec *v1alpha1.PodGuard) {
	l := g.specs[spec.UID]
	if l == nil {
		l = &guardLife{PodGuard: spec, pods: map[types.UID]*podLife{}, drained: map[string]*Write{}}
		g.specs[spec.UID] = l
		g.inOrder = append(g.inOrder, l)
	}
	if !maps.Equal(l.Spec.NodeSelector, spec.Spec.NodeSelector) || spec.Spec.MinAvailable < l.Spec.MinAvailable {
		l.loosened = w
		l.drained = map[string]*Write{}
	}
	l.PodGuard = spec
	l.last = w
	l.budgets.add(int(ptr.Deref(spec.Spec.MaxUnavailable, 1)), same)
	l.budgets.retire(w.At)
	g.updatePosts(l, w)
}

// covered returns the names of the nodes that match, in order.
func (g *guards) covered(l *guardLife) []string {
	return those(slices.Sorted(maps.Keys(g.nodes)), func(name string) bool { return l.covers(g.nodes[name]) })
}

// single reports whether so many nodes need no guards, since one node has nothing to fail over to.
func (l *guardLife) single(nodes int) bool { return nodes <= 1 && l.Spec.MinAvailable == 0 }

func (g *guards) updatePosts(l *guardLife, w *Write) {
	earlier := l.posts
	l.posts = map[string]*Write{}
	nodes := g.covered(l)
	if l.single(len(nodes)) {
		return
	}
	for _, node := range nodes {
		l.posts[node] = cmp.Or(earlier[node], w)
	}
}

func (g *guards) observeNode(w *Write, node *corev1.Node) {
	before := g.nodes[node.Name]
	g.nodes[node.Name] = node
	if w.Change == Removed {
		delete(g.nodes, node.Name)
	}
	if !node.Spec.Unschedulable || w.Change == Removed {
		delete(g.cordons, node.Name)
	} else if g.cordons[node.Name] == nil {
		g.cordons[node.Name] = w
	}
	for _, l := range g.inOrder {
		left := l.covers(before) && !l.covers(g.nodes[node.Name])
		if left {
			l.loosened = w
		}
		if l.covers(before) != l.covers(g.nodes[node.Name]) {
			g.updatePosts(l, w)
		}
		if left || g.cordons[node.Name] == nil {
			delete(l.drained, node.Name)
		}
	}
}

func hasCondition(pod *corev1.Pod, conditionType corev1.PodConditionType) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == conditionType && c.Status == corev1.ConditionTrue
	})
}

func counts(guard *podLife) bool {
	return guard.Pod != nil && guard.active() && hasCondition(guard.Pod, corev1.PodReady)
}

func (g *guards) observeGuard(l *guardLife, w *Write) {
	guard := l.pods[w.Object.GetUID()]
	if guard == nil {
		guard = &podLife{}
		l.pods[w.Object.GetUID()] = guard
	}
	counted := counts(guard)
	guard.advance(w)
	switch {
	case !counted && counts(guard):
		g.checkCounted(guard)
	case counted && guard.deleted() && hasCondition(guard.Pod, corev1.DisruptionTarget):
		g.checkEvicted(l, guard)
	case counted && guard.deleted() && w.ByController:
		g.checkDeleted(l, guard)
	}
}

// checkCounted finds a guard that the drain of its node cannot have listed.
func (g *guards) checkCounted(guard *podLife) {
	cordon := g.cordons[guard.Spec.NodeName]
	if cordon != nil && guard.first.Change == Added && compareWrites(cordon, guard.first) < 0 {
		report := g.about(cordon, guard.first, guard.last)
		report(GuardsHold, "guard %s counts, and its node was cordoned before it existed", guard.Name)
	}
}

// checkDeleted allows the delete of a Ready guard only if its node may have seemed to need none.
func (g *guards) checkDeleted(l *guardLife, guard *podLife) {
	needed := l.posts[guard.Spec.NodeName]
	if needed != nil && !g.unseenBy(guard.last, needed) && !g.unseenBy(guard.last, l.loosened) {
		g.about(needed, guard.last)(GuardsHold, "guard %s was Ready, and was deleted past its budget", guard.Name)
	}
}

func (g *guards) checkEvicted(l *guardLife, guard *podLife) {
	node := guard.Spec.NodeName
	if g.cordons[node] == nil || !l.covers(g.nodes[node]) {
		return
	}
	l.drained[node] = guard.last
	evictions := slices.SortedFunc(maps.Values(l.drained), compareWrites)
	// The PodDisruptionBudget follows an edit of the spec only once the controller has seen that.
	allowed := slices.Max(l.budgets.since(evictions[0].At.Add(-faultyLag)))
	if len(l.drained) > allowed {
		nodes := strings.Join(slices.Sorted(maps.Keys(l.drained)), ", ")
		g.about(evictions...)(GuardsHold, "the nodes %s are drained at once, and the budget allows %d", nodes, allowed)
	}
}

func (g *guards) settled(time.Time) {
	for _, l := range g.inOrder {
		if l.DeletionTimestamp == nil && l.last.Change != Removed {
			g.checkGuarded(l)
		}
	}
}

func (g *guards) checkGuarded(l *guardLife) {
	guarded := map[string]bool{}
	ready := 0
	for _, guard := range l.pods {
		if guard.active() {
			guarded[guard.Spec.NodeName] = true
		}
		if counts(guard) {
			ready++
		}
	}
	nodes := g.covered(l)
	bare := those(nodes, func(name string) bool {
		down := slices.ContainsFunc(g.nodes[name].Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
		})
		return !guarded[name] && g.cordons[name] == nil && !down
	})
	single := l.single(len(nodes))
	status := l.Status
	minimum := max(len(nodes)-int(ptr.Deref(l.Spec.MaxUnavailable, 1)), int(l.Spec.MinAvailable), 0)
	report := g.about(l.last)
	current := status.ObservedGeneration == l.Generation
	if !current || int(status.Nodes) != len(nodes) || int(status.ReadyGuards) != ready {
		report(ItSettles, "the status shows %d nodes and %d Ready guards, and there are %d and %d",
			status.Nodes, status.ReadyGuards, len(nodes), ready)
		return
	}
	if len(status.Problems) > 0 {
		return
	}
	switch {
	case single && len(guarded) > 0:
		report(ItSettles, "a single node keeps its guard")
	case !single && int(status.MinAvailable) != minimum:
		report(ItSettles, "the budget keeps %d guards, and should keep %d", status.MinAvailable, minimum)
	case !single && len(bare) > 0:
		report(ItSaysWhy, "node %s has no guard, and the status gives no cause", bare[0])
	case !meta.IsStatusConditionPresentAndEqual(status.Conditions, v1alpha1.GuardDegraded, metav1.ConditionFalse):
		report(ItSaysWhy, "the PodGuard is degraded, and has no problem")
	}
}
