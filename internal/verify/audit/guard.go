package audit

import (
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
	last *Write
	// widest is the largest maxUnavailable that it has had.
	widest int
	pods   map[types.UID]*podLife
	// drained has the eviction of a Ready guard, for each node that has been cordoned and matching ever since.
	drained map[string]*Write
	// loosened is the last write that could justify removing a guard.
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
	l.widest = max(l.widest, int(ptr.Deref(spec.Spec.MaxUnavailable, 1)))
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
		if left || g.cordons[node.Name] == nil {
			delete(l.drained, node.Name)
		}
	}
}

func hasCondition(pod *corev1.Pod, conditionType corev1.PodConditionType) bool {
	return slices.ContainsFunc(
		pod.Status.Conditions,
		func(c corev1.PodCondition) bool { return c.Type == conditionType && c.Status == corev1.ConditionTrue },
	)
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
	node := guard.Spec.NodeName
	switch cordon := g.cordons[node]; {
	case !counted && counts(guard) && cordon != nil && guard.first.Change == Added && compareWrites(cordon, guard.first) < 0:
		g.about(
			cordon,
			guard.first,
			w,
		)(
			GuardsHold,
			"guard %s counts, and its node was cordoned before it existed",
			guard.Name,
		)
	case !counted || !guard.deleted():
	case !hasCondition(guard.Pod, corev1.DisruptionTarget):
		if w.ByController && l.loosened == nil {
			g.about(w)(GuardsHold, "guard %s was Ready, and was deleted past its budget", guard.Name)
		}
	case cordon != nil && l.covers(g.nodes[node]):
		l.drained[node] = w
		if len(l.drained) > l.widest {
			nodes := slices.Sorted(maps.Keys(l.drained))
			g.about(
				slices.SortedFunc(maps.Values(l.drained), compareWrites)...)(
				GuardsHold,
				"the nodes %s are drained at once, and the budget allows %d",
				strings.Join(nodes, ", "),
				l.widest,
			)
		}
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
	nodes := those(slices.Sorted(maps.Keys(g.nodes)), func(name string) bool { return l.covers(g.nodes[name]) })
	bare := those(nodes, func(name string) bool {
		down := slices.ContainsFunc(g.nodes[name].Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
		})
		return !guarded[name] && g.cordons[name] == nil && !down
	})
	single := len(nodes) <= 1 && l.Spec.MinAvailable == 0
	status := l.Status
	minimum := max(len(nodes)-int(ptr.Deref(l.Spec.MaxUnavailable, 1)), int(l.Spec.MinAvailable), 0)
	switch report := g.about(l.last); {
	case status.ObservedGeneration != l.Generation || int(status.Nodes) != len(nodes) || int(status.ReadyGuards) != ready:
		report(
			ItSettles,
			"the status shows %d nodes and %d Ready guards, and there are %d and %d",
			status.Nodes,
			status.ReadyGuards,
			len(nodes),
			ready,
		)
	case len(status.Problems) > 0:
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
