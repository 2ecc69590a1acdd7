package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

const (
	autoscalerName = "local-autoscaler"
	// Each round adds at most so many nodes, so that they come at different times as real ones do.
	scaleInterval, nodesPerRound = 250 * time.Millisecond, 16
	longestIdle                  = 5 * time.Second
)

var removalTaint = corev1.Taint{Key: "ToBeDeletedByClusterAutoscaler", Effect: corev1.TaintEffectNoSchedule}

// marksTransit is true for the taints of a node that is on its way in or out, whose room still counts.
func marksTransit(t corev1.Taint) bool {
	return t.Key == removalTaint.Key || t.Key == corev1.TaintNodeNotReady
}

// autoscaler imitates Cluster Autoscaler. It registers spare nodes for unschedulable pods, and removes those that no
// pod needs. Like the real one, it knows nothing of gangs.
type autoscaler struct {
	client kubernetes.Interface
	events record.EventRecorder
	nodes  corelisters.NodeLister
	pods   corelisters.PodLister
	spares []Shape

	idleSince map[string]time.Time
	// told has the reason of each pod's last event.
	told map[types.UID]string
}

// autoscale runs until ctx ends.
func (a *agent) autoscale(ctx context.Context) {
	factory := informers.NewSharedInformerFactory(a.client, 0)
	scaler := &autoscaler{client: a.client, events: a.scaling, nodes: a.nodes, spares: a.config.Spares}
	scaler.pods = factory.Core().V1().Pods().Lister()
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	ticker := time.NewTicker(scaleInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			if err := scaler.round(ctx, now); err != nil && ctx.Err() == nil {
				klog.ErrorS(err, "Autoscaling failed, and will be tried again")
			}
		}
	}
}

func (s *autoscaler) round(ctx context.Context, now time.Time) error {
	// A lister fails only for a selector that is not valid.
	nodes, _ := s.nodes.List(labels.Everything())
	pods, _ := s.pods.List(labels.Everything())
	slices.SortFunc(nodes, func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	d := demandOn(nodes, s.spares, pods)
	s.tell(d)
	var errs []error
	for _, shape := range d.toAdd[:min(len(d.toAdd), nodesPerRound)] {
		errs = append(errs, register(ctx, s.client, shape))
	}
	idleSince := map[string]time.Time{}
	for _, node := range nodes {
		if !slices.ContainsFunc(s.spares, func(spare Shape) bool { return spare.Name == node.Name }) {
			continue
		}
		if since, wasIdle := s.idleSince[node.Name]; wasIdle && !d.needed[node.Name] {
			idleSince[node.Name] = since
		} else if !d.needed[node.Name] {
			idleSince[node.Name] = now
		}
		since, idle := idleSince[node.Name]
		errs = append(errs, s.tend(ctx, node, idle && now.Sub(since) > longestIdle))
	}
	s.idleSince = idleSince
	return errors.Join(errs...)
}

// tend taints a node before it removes it, and takes the taint off if a pod has come meanwhile. It also finishes a
// registration that has failed half way.
func (s *autoscaler) tend(ctx context.Context, node *corev1.Node, unneeded bool) error {
	nodes := s.client.CoreV1().Nodes()
	edited := node.DeepCopy()
	edited.Spec.Taints = slices.DeleteFunc(edited.Spec.Taints, marksTransit)
	switch {
	case unneeded && slices.Contains(node.Spec.Taints, removalTaint):
		return nodes.Delete(ctx, node.Name, metav1.DeleteOptions{})
	case unneeded:
		edited.Spec.Taints = append(edited.Spec.Taints, removalTaint)
	case len(edited.Spec.Taints) == len(node.Spec.Taints):
		return nil
	}
	_, err := nodes.Update(ctx, edited, metav1.UpdateOptions{})
	return err
}

func (s *autoscaler) tell(d demand) {
	told := map[types.UID]string{}
	say := func(pod *corev1.Pod, reason, message string) {
		told[pod.UID] = reason
		if s.told[pod.UID] != reason {
			s.events.Event(pod, corev1.EventTypeNormal, reason, message)
		}
	}
	for _, pod := range d.served {
		say(pod, "TriggeredScaleUp", "nodes are being added")
	}
	for _, pod := range d.unserved {
		say(pod, "NotTriggerScaleUp", refusalOf(pod, s.spares))
	}
	s.told = told
}

// refusalOf says why no spare node takes a pod. The spares differ only in their labels.
func refusalOf(pod *corev1.Pod, spares []Shape) string {
	suited := slices.IndexFunc(spares, func(spare Shape) bool { return selects(pod, spare) })
	if suited < 0 {
		return "the nodes of --autoscale do not match the pod's selector or affinity; --node-labels gives them labels"
	}
	need := needOf(pod)
	for _, name := range slices.Sorted(maps.Keys(need)) {
		needed := need[name]
		if offered := spares[suited].Resources[name]; needed.Cmp(offered) > 0 {
			const format = "a pod needs %s %s, and a node of --autoscale has %s; --node-resources gives them more"
			return fmt.Sprintf(format, &needed, name, &offered)
		}
	}
	return fmt.Sprintf("none of the %d nodes of --autoscale has room", len(spares))
}

// demand is what the pods need of the nodes.
type demand struct {
	needed map[string]bool
	toAdd  []Shape
	// served are the waiting pods that get a node which is yet to be added, and unserved those that get none.
	served, unserved []*corev1.Pod
}

func demandOn(nodes []*corev1.Node, spares []Shape, pods []*corev1.Pod) demand {
	d := demand{needed: map[string]bool{}}
	var shapes []Shape
	present := map[string]Shape{}
	for _, node := range nodes {
		shape := Shape{Resources: corev1.ResourceList{}}.Imitating(node)
		shape.Taints = slices.DeleteFunc(slices.Clone(shape.Taints), marksTransit)
		shapes = append(shapes, shape)
		present[node.Name] = shape
	}
	exists := func(shape Shape) bool { return present[shape.Name].Name != "" }
	shapes = append(shapes, slices.DeleteFunc(slices.Clone(spares), exists)...)
	var fitter Fitter
	for _, pod := range pods {
		if node := pod.Spec.NodeName; node != "" && !podutil.IsPodTerminal(pod) {
			d.needed[node] = true
			fitter.take(present[node], pod, needOf(pod), 1)
		}
	}
	for _, pod := range slices.DeleteFunc(slices.Clone(pods), isNotWaiting) {
		shape, found := fitter.takeFirst(shapes, pod)
		switch {
		case !found:
			d.unserved = append(d.unserved, pod)
			continue
		case !exists(shape) && !d.needed[shape.Name]:
			d.toAdd = append(d.toAdd, shape)
		}
		d.needed[shape.Name] = true
		if !exists(shape) {
			d.served = append(d.served, pod)
		}
	}
	return d
}

func isNotWaiting(pod *corev1.Pod) bool {
	_, scheduled := podutil.GetPodCondition(&pod.Status, corev1.PodScheduled)
	unschedulable := scheduled != nil && scheduled.Reason == corev1.PodReasonUnschedulable
	return !unschedulable || pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil
}
