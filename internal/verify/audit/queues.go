package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"
)

const rootQueue = "root"

// queueTree is all queues at one moment, by name.
type queueTree map[string]*scheduling.Queue

// after returns the tree that a write leaves.
func (t queueTree) after(w *Write, queue *scheduling.Queue) queueTree {
	next := queueTree{}
	maps.Copy(next, t)
	next[queue.Name] = queue
	if w.Change == Removed {
		delete(next, queue.Name)
	}
	return next
}

func sameRules(a, b *scheduling.Queue) bool {
	return maps.Equal(a.Annotations, b.Annotations) && equality.Semantic.DeepEqual(a.Spec, b.Spec)
}

// path names a queue and its ancestors, nearest first. It ends with the root unless the queue has no way there.
func (t queueTree) path(name string) (names []string) {
	for !slices.Contains(names, name) {
		names = append(names, name)
		if name == rootQueue || t[name] == nil {
			break
		}
		name = cmp.Or(t[name].Spec.Parent, rootQueue)
	}
	return names
}

func (t queueTree) within(name, ancestor string) bool { return slices.Contains(t.path(name), ancestor) }

func (t queueTree) detached(name string) bool { return t[name] != nil && !t.within(name, rootQueue) }

// nearest returns the first queue on a path that has something, or an empty one.
func (t queueTree) nearest(name string, has func(*scheduling.Queue) bool) *scheduling.Queue {
	for _, above := range t.path(name) {
		if queue := t[above]; queue != nil && has(queue) {
			return queue
		}
	}
	return &scheduling.Queue{}
}

func (t queueTree) inherited(name, annotation string) (value string, set bool) {
	queue := t.nearest(name, func(q *scheduling.Queue) bool {
		_, has := q.Annotations[annotation]
		return has
	})
	value, set = queue.Annotations[annotation]
	return strings.TrimSpace(value), set
}

// capability has only the resources that are limited.
func (t queueTree) capability(name string) quantities {
	if name == rootQueue || t[name] == nil {
		return nil
	}
	limit := quantitiesOf(t[name].Spec.Capability)
	maps.DeleteFunc(limit, func(resource corev1.ResourceName, amount float64) bool {
		return amount == 0 && (resource == corev1.ResourceCPU || resource == corev1.ResourceMemory)
	})
	return limit
}

// allows reports whether a queue's gangs may be evicted for a cause. A value with an unknown word allows nothing.
func (t queueTree) allows(name, cause string) bool {
	value, _ := t.inherited(name, "muster.dev/evict")
	allowed := false
	for word := range strings.SplitSeq(value, ",") {
		word = strings.TrimSpace(word)
		if word != "reclaim" && word != "preempt" {
			return false
		}
		allowed = allowed || strings.EqualFold(word, cause)
	}
	return allowed
}

// ranLongEnough takes a minimum runtime that cannot be read as one that is never reached.
func (t queueTree) ranLongEnough(name string, ran time.Duration) bool {
	value, set := t.inherited(name, "muster.dev/min-runtime")
	least, err := time.ParseDuration(value)
	return !set || (err == nil && least >= 0 && ran >= least)
}

// shieldsFrom reports whether a queue that holds the victim and not the claimant is not reclaimable.
func (t queueTree) shieldsFrom(victim, claimant string) bool {
	return slices.ContainsFunc(t.apart(victim, claimant), func(name string) bool {
		return !ptr.Deref(t[name].Spec.Reclaimable, true)
	})
}

func (t queueTree) serves(name string, namespace labels.Set) bool {
	value, _ := t.inherited(name, "muster.dev/namespaces")
	selector, err := labels.Parse(value)
	return err == nil && selector.Matches(namespace)
}

// mayUse reports whether a queue's required node groups allow a node with some labels.
func (t queueTree) mayUse(name string, node labels.Set) bool {
	affinity := t.nearest(name, func(q *scheduling.Queue) bool { return q.Spec.Affinity != nil }).Spec.Affinity
	if affinity == nil {
		return true
	}
	group := node["volcano.sh/nodegroup-name"]
	with := ptr.Deref(affinity.NodeGroupAffinity, scheduling.NodeGroupAffinity{})
	without := ptr.Deref(affinity.NodeGroupAntiAffinity, scheduling.NodeGroupAntiAffinity{})
	wanted := with.RequiredDuringSchedulingIgnoredDuringExecution
	return (len(wanted) == 0 || slices.Contains(wanted, group)) &&
		!slices.Contains(without.RequiredDuringSchedulingIgnoredDuringExecution, group)
}
