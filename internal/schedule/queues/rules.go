package queues

import (
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
)

// The annotations of a Queue. One that lacks any of them has its parent's.
const (
	EvictAnnotation      = "muster.dev/evict"
	MinRuntimeAnnotation = "muster.dev/min-runtime"
	NamespacesAnnotation = "muster.dev/namespaces"

	AutoscaleAnnotation    = "muster.dev/autoscale"
	NodeDeadlineAnnotation = "muster.dev/autoscale-deadline"
)

// Rules are what a queue's object says, with what it inherits.
type Rules struct {
	Priority, Weight int32
	// These have only the resources that the queue itself lists.
	Capability, Deserved, Guarantee fit.Amounts
	// FIFO is set if no gang passes the first that waits.
	FIFO bool
	// Unreclaimable shields all gangs in and below the queue from those outside it.
	Unreclaimable bool
	Inherited
	// Obstacle is set if the queue admits nothing.
	Obstacle Obstacle
}

// Inherited are the rules that a queue takes from its parent, unless it has its own.
type Inherited struct {
	// These say what may be done to the queue's gangs, once they have run for MinRuntime.
	AllowsReclaim, AllowsPreempt bool
	MinRuntime                   time.Duration
	// Namespaces is nil if all may use the queue.
	Namespaces                      labels.Selector
	RequiredGroups, PreferredGroups fit.NodeGroups
	// Autoscales is set if gangs ask for the nodes that they lack.
	Autoscales bool

	// nodeDeadline is 0 for the default.
	nodeDeadline time.Duration
	// closedBy and unreadBy name the nearest queue that is closed, and that whose selector cannot be read.
	closedBy, unreadBy string
}

// Obstacle is the cause of the gangs of a queue that admits nothing.
type Obstacle struct {
	Reason  tracking.Reason
	Message string
}

// IsOpen reports whether the queue itself has not been closed. The root cannot be.
func IsOpen(obj *scheduling.Queue) bool {
	return obj.Name == Root || obj.Status.State == "" || obj.Status.State == scheduling.QueueStateOpen
}

// newQueue takes a parent that may be nil.
func newQueue(obj *scheduling.Queue, parent *Queue) *Queue {
	q := &Queue{Name: obj.Name, Parent: parent}
	if parent != nil {
		q.Inherited = parent.Inherited
	}
	q.readSpec(obj.Spec)
	q.readNodeGroups(obj.Spec.Affinity)
	q.readEvict(obj.Annotations)
	q.readMinRuntime(obj.Annotations)
	q.readNamespaces(obj.Annotations)
	q.readAutoscale(obj.Annotations)
	q.readNodeDeadline(obj.Annotations)
	if !IsOpen(obj) {
		q.closedBy = q.Name
	}
	q.Obstacle = q.obstacle(plan.Unreadable(obj))
	if q.Obstacle.Reason == tracking.NoQueue {
		q.forbidEvictions()
	}
	return q
}

func (q *Queue) readSpec(spec scheduling.QueueSpec) {
	q.Priority = spec.Priority
	q.Weight = max(1, spec.Weight)
	q.Capability = fit.AmountsOf(spec.Capability)
	q.Deserved = fit.AmountsOf(spec.Deserved)
	q.Guarantee = fit.AmountsOf(spec.Guarantee.Resource)
	q.FIFO = spec.DequeueStrategy == scheduling.DequeueStrategyFIFO
	q.Unreclaimable = !ptr.Deref(spec.Reclaimable, true)
	// Volcano cannot tell a CPU or memory of 0 from one that is not listed.
	maps.DeleteFunc(q.Capability, func(name corev1.ResourceName, amount int64) bool {
		return amount == 0 && (name == corev1.ResourceCPU || name == corev1.ResourceMemory)
	})
	if q.Name == Root {
		// Volcano stores the size that the cluster once had in the root's amounts.
		q.Capability = nil
		q.Deserved = nil
		q.Guarantee = nil
	}
}

func (q *Queue) readNodeGroups(affinity *scheduling.Affinity) {
	if affinity == nil {
		return
	}
	with := ptr.Deref(affinity.NodeGroupAffinity, scheduling.NodeGroupAffinity{})
	without := ptr.Deref(affinity.NodeGroupAntiAffinity, scheduling.NodeGroupAntiAffinity{})
	q.RequiredGroups = fit.NodeGroups{
		In:    with.RequiredDuringSchedulingIgnoredDuringExecution,
		NotIn: without.RequiredDuringSchedulingIgnoredDuringExecution,
	}
	q.PreferredGroups = fit.NodeGroups{
		In:    with.PreferredDuringSchedulingIgnoredDuringExecution,
		NotIn: without.PreferredDuringSchedulingIgnoredDuringExecution,
	}
}

func (q *Queue) readEvict(annotations map[string]string) {
	text, isSet := annotations[EvictAnnotation]
	if !isSet {
		return
	}
	words := map[string]bool{}
	for word := range strings.SplitSeq(text, ",") {
		words[strings.TrimSpace(word)] = true
	}
	q.AllowsReclaim = words["reclaim"]
	q.AllowsPreempt = words["preempt"]
	delete(words, "reclaim")
	delete(words, "preempt")
	if len(words) > 0 && strings.TrimSpace(text) != "none" {
		q.report(
			"%s is %q, and not none, reclaim, preempt or reclaim,preempt, so nothing is evicted",
			EvictAnnotation,
			text,
		)
		q.forbidEvictions()
	}
}

// forbidEvictions is for a queue whose rules are not known. Its gangs may have shields that cannot be seen.
func (q *Queue) forbidEvictions() {
	q.AllowsReclaim = false
	q.AllowsPreempt = false
}

// forEver is a minimum runtime that no gang reaches.
const forEver = 100 * 365 * 24 * time.Hour

func (q *Queue) readMinRuntime(annotations map[string]string) {
	text, isSet := annotations[MinRuntimeAnnotation]
	if !isSet {
		return
	}
	duration, err := time.ParseDuration(strings.TrimSpace(text))
	q.MinRuntime = min(duration, forEver)
	if err != nil || duration < 0 {
		q.report("%s is %q, and not a duration such as 10m, so nothing is evicted", MinRuntimeAnnotation, text)
		q.MinRuntime = forEver
	}
}

func (q *Queue) readNamespaces(annotations map[string]string) {
	text, isSet := annotations[NamespacesAnnotation]
	if !isSet {
		return
	}
	selector, err := labels.Parse(text)
	q.Namespaces = selector
	q.unreadBy = ""
	if err != nil {
		q.report("%s is no label selector, so the queue admits nothing: %v", NamespacesAnnotation, err)
		q.unreadBy = q.Name
	}
}

func (q *Queue) obstacle(unreadable string) Obstacle {
	isIn := "is in the queue " + q.Name
	switch {
	case unreadable != "":
		return Obstacle{Reason: tracking.NoQueue, Message: isIn + ", and " + unreadable}
	case q.Parent != nil && q.Parent.Obstacle.Reason == tracking.NoQueue:
		return Obstacle{Reason: tracking.NoQueue, Message: isIn + ", which is below a queue that cannot be read"}
	case q.unreadBy != "":
		message := isIn + ", and " + NamespacesAnnotation + " of " + q.unreadBy + " is no label selector"
		return Obstacle{Reason: tracking.BadQueue, Message: message}
	case q.closedBy == q.Name:
		return Obstacle{Reason: tracking.QueueClosed, Message: isIn + ", which is closed"}
	case q.closedBy != "":
		return Obstacle{Reason: tracking.QueueClosed, Message: isIn + ", which is below the closed queue " + q.closedBy}
	default:
		return Obstacle{}
	}
}

func (q *Queue) forOwnGangs() Rules {
	return Rules{Weight: 1, FIFO: q.FIFO, Unreclaimable: q.Unreclaimable, Inherited: q.Inherited, Obstacle: q.Obstacle}
}
