package forecast

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	defaults "k8s.io/kubernetes/pkg/apis/core/v1"

	"muster.dev/muster/internal/core/plan"
)

const (
	// MostAddedNodes is twice as many as Kubernetes supports.
	MostAddedNodes = 10_000
	// usualPods is the kubelet's default.
	usualPods = 110
)

// completeNode takes an earlier node that may be nil.
func completeNode(node *corev1.Node, earlier plan.Object) error {
	defaults.SetObjectDefaults_Node(node)
	if len(node.Status.Allocatable) == 0 && earlier != nil {
		node.Status = earlier.(*corev1.Node).Status
		return nil
	}
	if len(node.Status.Allocatable) == 0 {
		return errors.New("status.allocatable: is missing, so the node would have room for nothing")
	}
	if _, listed := node.Status.Allocatable[corev1.ResourcePods]; !listed {
		node.Status.Allocatable[corev1.ResourcePods] = *resource.NewQuantity(usualPods, resource.DecimalSI)
	}
	if node.Labels[corev1.LabelHostname] == "" {
		metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, node.Name)
	}
	return nil
}

func (c *Cluster) node(name string) (*corev1.Node, error) {
	node, exists := c.find(plan.Nodes.Resource, plan.Key{Name: name}).(*corev1.Node)
	if !exists {
		return nil, fmt.Errorf("there is no node %s", name)
	}
	return node, nil
}

// AddNodes returns the cluster with more nodes that are like one of its own, with the same daemons and devices.
func (c *Cluster) AddNodes(like string, count int) (*Cluster, error) {
	model, err := c.node(like)
	if err != nil {
		return nil, err
	}
	daemons := slices.DeleteFunc(all(c, plan.Pods), func(pod *corev1.Pod) bool {
		return pod.Spec.NodeName != like || !isDaemon(pod)
	})
	devices := c.slicesOn(like)
	var nodes, pods, published []plan.Object
	for i := range count {
		node := copyOf(model, fmt.Sprintf("%s-added-%d", like, len(c.objects[plan.Nodes.Resource])+i+1))
		nodes = append(nodes, node)
		for _, s := range devices {
			published = append(published, sliceFor(node.Name, s))
		}
		for _, daemon := range daemons {
			pod := daemon.DeepCopy()
			pod.Name += "-" + node.Name
			pod.UID = types.UID(pod.Name)
			pod.Spec.NodeName = node.Name
			pods = append(pods, pod)
		}
	}
	changed := c.clone()
	changed.put(plan.Nodes.Resource, nodes...)
	changed.put(plan.Pods.Resource, pods...)
	changed.put(plan.ResourceSlices.Resource, published...)
	return changed, nil
}

// copyOf leaves out the taints that tell of the model's health.
func copyOf(model *corev1.Node, name string) *corev1.Node {
	node := model.DeepCopy()
	node.Name = name
	node.UID = types.UID(name)
	metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, name)
	node.Spec.Unschedulable = false
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return strings.HasPrefix(taint.Key, "node.kubernetes.io/")
	})
	return node
}

// isDaemon reports whether a pod is there for as long as its node is.
func isDaemon(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node")
}

// Drain returns the cluster with a node cordoned, and its pods about to be evicted.
func (c *Cluster) Drain(name string) (*Cluster, error) {
	node, err := c.node(name)
	if err != nil {
		return nil, err
	}
	cordoned := node.DeepCopy()
	cordoned.Spec.Unschedulable = true
	changed := c.clone()
	changed.put(plan.Nodes.Resource, cordoned)
	changed.drained = append(changed.drained, name)
	return changed, nil
}
