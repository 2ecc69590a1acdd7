package node

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"

	"muster.dev/muster/internal/version"
)

// localLabel marks the nodes that Register made, so that it can remove those no longer wanted.
const localLabel = "muster.dev/local-node"

// Shape is what a node offers.
type Shape struct {
	Name      string
	Resources corev1.ResourceList
	Labels    map[string]string
	// These are set for a node of the input.
	Annotations   map[string]string
	Taints        []corev1.Taint
	Unschedulable bool
	// Port is where the node serves logs and exec.
	Port int32
}

// Shapes returns count nodes, numbered from first, with the defaults under the given resources and labels.
func Shapes(first, count int, resources corev1.ResourceList, labels map[string]string) []Shape {
	shapes := make([]Shape, count)
	for i := range shapes {
		name := nameOf(first + i)
		shapes[i] = Shape{
			Name: name,
			Resources: corev1.ResourceList{
				corev1.ResourceCPU:              resource.MustParse("8"),
				corev1.ResourceMemory:           resource.MustParse("32Gi"),
				corev1.ResourceEphemeralStorage: resource.MustParse("100Gi"),
				corev1.ResourcePods:             resource.MustParse("110"),
			},
			Labels: map[string]string{
				corev1.LabelHostname:           name,
				corev1.LabelOSStable:           "linux",
				corev1.LabelArchStable:         runtime.GOARCH,
				corev1.LabelInstanceTypeStable: "muster",
				corev1.LabelTopologyRegion:     "local",
				corev1.LabelTopologyZone:       "local-a",
				localLabel:                     "true",
			},
		}
		maps.Copy(shapes[i].Resources, resources)
		maps.Copy(shapes[i].Labels, labels)
	}
	return shapes
}

func nameOf(number int) string { return fmt.Sprint("node-", number) }

// Named returns a like shape of another name.
func (s Shape) Named(name string) Shape {
	s.Name = name
	s.Labels = labels.Merge(s.Labels, labels.Set{corev1.LabelHostname: name})
	return s
}

// Imitating returns a shape with all that a Node object says, over this one's resources and labels.
func (s Shape) Imitating(obj *corev1.Node) Shape {
	s.Name = obj.Name
	s.Labels = labels.Merge(s.Labels, labels.Merge(labels.Set{corev1.LabelHostname: obj.Name}, obj.Labels))
	s.Resources = maps.Clone(s.Resources)
	maps.Copy(s.Resources, obj.Status.Capacity)
	maps.Copy(s.Resources, obj.Status.Allocatable)
	s.Annotations = obj.Annotations
	s.Taints = obj.Spec.Taints
	s.Unschedulable = obj.Spec.Unschedulable
	return s
}

// Object returns the node as it is registered.
func (s Shape) Object() *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: s.Name, Labels: s.Labels, Annotations: s.Annotations},
		Spec:       corev1.NodeSpec{Taints: s.Taints, Unschedulable: s.Unschedulable},
		Status:     s.status(),
	}
}

// Register makes the cluster's local nodes be these, ready for pods.
func Register(ctx context.Context, client kubernetes.Interface, shapes []Shape) error {
	nodes := client.CoreV1().Nodes()
	earlier, err := nodes.List(ctx, metav1.ListOptions{LabelSelector: localLabel})
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for _, old := range earlier.Items {
		if !slices.ContainsFunc(shapes, func(s Shape) bool { return s.Name == old.Name }) {
			group.Go(func() error { return nodes.Delete(ctx, old.Name, metav1.DeleteOptions{}) })
		}
	}
	for _, shape := range shapes {
		group.Go(func() error {
			return retry.RetryOnConflict(retry.DefaultBackoff, func() error { return register(ctx, client, shape) })
		})
	}
	return group.Wait()
}

func register(ctx context.Context, client kubernetes.Interface, shape Shape) error {
	nodes := client.CoreV1().Nodes()
	node, err := nodes.Create(ctx, shape.Object(), metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		node, err = nodes.Get(ctx, shape.Name, metav1.GetOptions{})
		if err == nil {
			node.Status = shape.status()
			node, err = nodes.UpdateStatus(ctx, node, metav1.UpdateOptions{})
		}
	}
	if err != nil {
		return err
	}
	maps.Copy(node.Labels, shape.Labels)
	// Admission taints every new node, and the lifecycle controller would take seconds to undo that.
	notReady := func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady }
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, notReady)
	_, err = nodes.Update(ctx, node, metav1.UpdateOptions{})
	return err
}

func (s Shape) status() corev1.NodeStatus {
	return corev1.NodeStatus{
		Capacity:    s.Resources,
		Allocatable: s.Resources,
		Conditions:  []corev1.NodeCondition{readyCondition()},
		Addresses: []corev1.NodeAddress{
			{Type: corev1.NodeInternalIP, Address: loopback},
			{Type: corev1.NodeHostName, Address: s.Name},
		},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: s.Port}},
		NodeInfo: corev1.NodeSystemInfo{
			OperatingSystem: "linux",
			Architecture:    runtime.GOARCH,
			KubeletVersion:  version.Kubernetes,
		},
	}
}

func readyCondition() corev1.NodeCondition {
	now := metav1.Now()
	return corev1.NodeCondition{
		Type:               corev1.NodeReady,
		Status:             corev1.ConditionTrue,
		Reason:             "KubeletReady",
		LastHeartbeatTime:  now,
		LastTransitionTime: now,
	}
}
