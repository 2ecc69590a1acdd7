package why

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/tracking"
)

// stopPatience is how long after its grace period a pod may take to go.
const stopPatience = 10 * time.Second

// troubleWithNode finds a pod whose status cannot be trusted, because no kubelet looks after it.
func (e *explainer) troubleWithNode(pod *corev1.Pod) trouble {
	node := pod.Spec.NodeName
	outage := e.Cluster.outageOf(node)
	overdue := pod.DeletionTimestamp != nil && e.Now.Sub(pod.DeletionTimestamp.Time) > stopPatience
	t := trouble{gravity: stranded, remedy: remedyForNode(node)}
	switch {
	case node == "":
		return trouble{}
	case overdue:
		const format = "pod %s should have stopped %s ago, and the node %s has not confirmed that"
		t.cause = fmt.Sprintf(format, pod.Name, e.since(pod.DeletionTimestamp.Time), node)
		if outage != nil {
			t.cause += "; that node " + e.describeOutage(outage)
		}
	case outage != nil:
		t.cause = fmt.Sprintf("pod %s is on the node %s, which %s", pod.Name, node, e.describeOutage(outage))
	default:
		return trouble{}
	}
	if others := slices.DeleteFunc(slices.Clone(pod.Finalizers), isOurs); overdue && len(others) > 0 {
		t.cause += "; the pod also has the finalizers " + strings.Join(others, ", ")
	}
	return t
}

func isOurs(finalizer string) bool { return finalizer == tracking.Finalizer }

// outageOf returns the condition of a node that is known not to be ready, or nil.
func (c *Cluster) outageOf(name string) *corev1.NodeCondition {
	if c == nil || c.Nodes[name] == nil {
		return nil
	}
	for _, condition := range c.Nodes[name].Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue {
			return &condition
		}
	}
	return nil
}

func (e *explainer) describeOutage(ready *corev1.NodeCondition) string {
	text := "is not ready"
	if ready.Status == corev1.ConditionUnknown {
		text = "is unreachable"
	}
	if !ready.LastTransitionTime.IsZero() {
		text += ", since " + e.since(ready.LastTransitionTime.Time) + " ago"
	}
	if ready.Message != "" {
		text += " (" + ready.Message + ")"
	}
	return text
}

// remedyForNode has its condition because the taint on a node that still runs lets two copies of a pod write at once.
func remedyForNode(name string) remedy {
	taint := corev1.TaintNodeOutOfService + "=nodeshutdown:NoExecute"
	return remedy{
		text: "bring the node back; only if it is powered off, free its pods with " +
			"'kubectl taint node " + name + " " + taint + "'",
		needs:     toChangeNodes,
		otherwise: "have an administrator bring the node " + name + " back, or mark it as out of service",
	}
}
