package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/placeholder"
	"muster.dev/muster/test/script"
)

const (
	boughtPrefix = "auto-"
	bootTaint    = "example.com/booting"
	removalTaint = "ToBeDeletedByClusterAutoscaler"
	// longestIdle is how long the autoscaler keeps a node that no pod needs.
	longestIdle = 30 * time.Second
)

// boughtZones each have one rack, of the same name.
var boughtZones = []string{"r1", "r2"}

// autoscaler is a model of what Karpenter and Cluster Autoscaler have in common. It knows pods and no gangs: it fits
// the unschedulable ones on present and booting nodes, buys for the rest, and removes the nodes that none needs.
type autoscaler struct {
	most, cpus int
	bought     int
	idleSince  map[string]time.Time
	// unserved are the pods that fit on no node.
	unserved []*corev1.Pod
}

// startAutoscaler is "autoscaler MOST CPUS". Another such line changes the two numbers.
func (w *World) startAutoscaler(line script.Line) error {
	if w.autoscaler == nil {
		w.autoscaler = &autoscaler{}
	}
	w.autoscaler.most = line.Number(0, 1)
	w.autoscaler.cpus = line.Number(1, 1)
	w.surveyDemand()
	return nil
}

func wantsNode(pod *corev1.Pod) bool {
	unschedulable := tracking.Condition(pod, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable
	pinned := pod.Annotations["muster.dev/pinned-to"] != ""
	return unschedulable && !pinned && pod.Spec.NodeName == "" && script.Active(pod)
}

func hasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

func booted(node *corev1.Node) *corev1.Node {
	ready := node.DeepCopy()
	ready.Spec.Taints = slices.DeleteFunc(ready.Spec.Taints, func(t corev1.Taint) bool { return t.Key == bootTaint })
	return ready
}

// surveyDemand follows every write, so that a line which does nothing leaves no trace.
func (w *World) surveyDemand() {
	a := w.autoscaler
	if a == nil {
		return
	}
	nodes := script.All(w.stage, plan.Nodes)
	pods := script.All(w.stage, plan.Pods)
	a.unserved = nil
	for i, pod := range pods {
		if !wantsNode(pod) {
			continue
		}
		at := slices.IndexFunc(nodes, func(node *corev1.Node) bool {
			return takes(booted(node), pod, pods) && keepsApart(node, pod, pods)
		})
		if at < 0 {
			a.unserved = append(a.unserved, pod)
			continue
		}
		pods[i] = new(*pod)
		pods[i].Spec.NodeName = nodes[at].Name
	}
	idleSince := map[string]time.Time{}
	for _, node := range nodes {
		onNode := func(pod *corev1.Pod) bool { return pod.Spec.NodeName == node.Name && !script.Ended(pod) }
		if !strings.HasPrefix(node.Name, boughtPrefix) || slices.ContainsFunc(pods, onNode) {
			continue
		}
		idleSince[node.Name] = w.now
		if since, wasIdle := a.idleSince[node.Name]; wasIdle {
			idleSince[node.Name] = since
		}
	}
	a.idleSince = idleSince
}

// keepsApart takes any anti-affinity for one to all other pods that have one.
func keepsApart(node *corev1.Node, pod *corev1.Pod, pods []*corev1.Pod) bool {
	repels := func(p *corev1.Pod) bool { return p.Spec.Affinity != nil && p.Spec.Affinity.PodAntiAffinity != nil }
	return !repels(pod) || !slices.ContainsFunc(pods, func(other *corev1.Pod) bool {
		return other.Spec.NodeName == node.Name && repels(other) && !script.Ended(other)
	})
}

// nextRemoval is when the passing of time gives the autoscaler work. It may be nil.
func (a *autoscaler) nextRemoval(now time.Time) (at time.Time) {
	if a == nil {
		return at
	}
	for _, since := range a.idleSince {
		if due := since.Add(longestIdle); due.After(now) && (at.IsZero() || due.Before(at)) {
			at = due
		}
	}
	return at
}

func (w *World) autoscalerChores() (chores []chore) {
	a := w.autoscaler
	if a == nil || w.held["autoscaler"] {
		return nil
	}
	var own []*corev1.Node
	for _, node := range script.All(w.stage, plan.Nodes) {
		if strings.HasPrefix(node.Name, boughtPrefix) {
			own = append(own, node)
			chores = append(chores, w.choresOf(node)...)
		}
	}
	for _, pod := range a.unserved {
		if node := a.nodeFor(pod, own); node != nil {
			return append(chores, w.buying(node))
		}
		if w.stage.Get(placeholder.Events.Resource, string(pod.UID)) == nil {
			chores = append(chores, w.turningDown(pod))
		}
	}
	return chores
}

func (w *World) choresOf(node *corev1.Node) []chore {
	target := script.Found{Ref: plan.Nodes.Ref(node), Object: node}
	since, idle := w.autoscaler.idleSince[node.Name]
	setTaints := func(taints ...corev1.Taint) []chore {
		return []chore{
			w.editing(target, engine.Whole, func(obj plan.Object) { obj.(*corev1.Node).Spec.Taints = taints }),
		}
	}
	switch {
	case hasTaint(node, removalTaint) && idle:
		return []chore{w.deleting(target)}
	case hasTaint(node, removalTaint):
		return setTaints()
	case idle && !since.Add(longestIdle).After(w.now):
		return setTaints(corev1.Taint{Key: removalTaint, Effect: corev1.TaintEffectNoSchedule})
	case hasTaint(node, bootTaint) && !w.held["boot"]:
		return setTaints()
	default:
		return nil
	}
}

// nodeFor returns nil if none may be bought. Left to itself, the autoscaler takes the zones in turn.
func (a *autoscaler) nodeFor(pod *corev1.Pod, own []*corev1.Node) *corev1.Node {
	if len(own) >= a.most {
		return nil
	}
	for i := range boughtZones {
		node := a.newNode(boughtZones[(a.bought+i)%len(boughtZones)])
		if takes(booted(node), pod, []*corev1.Pod{pod}) {
			return node
		}
	}
	return nil
}

func (a *autoscaler) newNode(zone string) *corev1.Node {
	name := fmt.Sprint(boughtPrefix, a.bought+1)
	labels := map[string]string{
		corev1.LabelHostname:     name,
		corev1.LabelTopologyZone: zone,
		script.RackLabel:         zone,
		"pool":                   "p",
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: bootTaint, Effect: corev1.TaintEffectNoSchedule}}},
		Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{
			corev1.ResourceCPU:  *resource.NewQuantity(int64(a.cpus), resource.DecimalSI),
			corev1.ResourcePods: resource.MustParse("110"),
		}},
	}
}

func (w *World) buying(node *corev1.Node) chore {
	return func(api engine.API) error {
		w.autoscaler.bought++
		w.Reached["node bought"]++
		_, err := api.Create(w.ctx, plan.Nodes.Ref(node), node)
		return err
	}
}

func (w *World) turningDown(pod *corev1.Pod) chore {
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: pod.Namespace, Name: string(pod.UID)},
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Reason:         "NotTriggerScaleUp",
		Message:        "no node can be added",
		Source:         corev1.EventSource{Component: "autoscaler"},
	}
	return func(api engine.API) error {
		// A namespace that is ending takes no events, and the pod is about to go.
		if _, err := api.Create(w.ctx, placeholder.Events.Ref(event), event); err != nil {
			w.stage.Observe(placeholder.Events.Resource, event, false)
		}
		return nil
	}
}
