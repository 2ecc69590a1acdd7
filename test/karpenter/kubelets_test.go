//go:build karpenter && linux

package karpenter

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	nodeutil "k8s.io/component-helpers/node/util"

	"muster.dev/muster/internal/core/tracking"
)

const (
	heartbeat = 10 * time.Second
	bootTaint = "example.com/booting"
)

// orders are what the kubelets of one pool do. By default all nodes boot at once, and pods run for ever.
type orders struct {
	// slowNodes is how many of the pool's nodes, the first by name, are still booting.
	slowNodes int
	// podsPull keeps pods from starting, and podsSucceed ends them.
	podsPull, podsSucceed bool
}

// kubelets stand in for those of kwok's nodes, which have none. The pods of a pool are in the namespace of its name.
type kubelets struct {
	client kubernetes.Interface
	mu     sync.Mutex
	orders map[string]orders
}

func startKubelets(t *testing.T, client kubernetes.Interface) *kubelets {
	k := &kubelets{client: client, orders: map[string]orders{}}
	factory := informers.NewSharedInformerFactory(client, 0)
	nodeLister := factory.Core().V1().Nodes().Lister()
	podLister := factory.Core().V1().Pods().Lister()
	factory.Start(t.Context().Done())
	// The next round repeats a write that has failed, so errors need no handling.
	round := func(ctx context.Context) {
		nodes, _ := nodeLister.List(labels.Everything())
		slices.SortFunc(nodes, func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
		seen := map[string]int{}
		for _, node := range nodes {
			pool := node.Labels[poolLabel]
			seen[pool]++
			k.report(ctx, node.DeepCopy(), seen[pool] > k.ordersFor(pool).slowNodes)
		}
		pods, _ := podLister.List(labels.Everything())
		for _, pod := range pods {
			k.tend(ctx, pod.DeepCopy())
		}
	}
	go wait.UntilWithContext(t.Context(), round, 100*time.Millisecond)
	return k
}

func (k *kubelets) order(pool string, o orders) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.orders[pool] = o
}

func (k *kubelets) ordersFor(pool string) orders {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.orders[pool]
}

// report keeps a node Ready, and takes its startup taint off once it has booted.
func (k *kubelets) report(ctx context.Context, node *corev1.Node, booted bool) {
	nodes := k.client.CoreV1().Nodes()
	_, ready := nodeutil.GetNodeCondition(&node.Status, corev1.NodeReady)
	isBooting := func(taint corev1.Taint) bool { return taint.Key == bootTaint }
	switch {
	case ready == nil || time.Since(ready.LastHeartbeatTime.Time) > heartbeat:
		node.Status.Conditions = []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now()},
		}
		_, _ = nodes.UpdateStatus(ctx, node, metav1.UpdateOptions{})
	case booted && slices.ContainsFunc(node.Spec.Taints, isBooting):
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isBooting)
		_, _ = nodes.Update(ctx, node, metav1.UpdateOptions{})
	}
}

func (k *kubelets) tend(ctx context.Context, pod *corev1.Pod) {
	pods := k.client.CoreV1().Pods(pod.Namespace)
	o := k.ordersFor(pod.Namespace)
	stopping := pod.DeletionTimestamp != nil
	switch {
	case pod.Spec.NodeName == "" || (tracking.Ended(pod) && !stopping):
		return
	case tracking.Ended(pod):
		_ = pods.Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)),
			Preconditions:      metav1.NewUIDPreconditions(string(pod.UID)),
		})
		return
	case stopping:
		pod.Status.Phase = corev1.PodFailed
	case pod.Status.Phase == corev1.PodPending && !o.podsPull:
		pod.Status.Phase = corev1.PodRunning
		pod.Status.StartTime = new(metav1.Now())
		ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue}
		pod.Status.Conditions = append(pod.Status.Conditions, ready)
	case pod.Status.Phase == corev1.PodRunning && o.podsSucceed:
		pod.Status.Phase = corev1.PodSucceeded
	default:
		return
	}
	_, _ = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
}
