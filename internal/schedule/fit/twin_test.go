package fit

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"
)

// twin is a naive Cluster. For each pod it shows the whole cluster afresh to kube-scheduler's own plugins.
type twin struct {
	nodes []*corev1.Node
	pods  []podOnNode
}

type podOnNode struct {
	pod  *corev1.Pod
	node int
}

var (
	twinHandle     = newHandle(&snapshot{})
	twinAffinity   = newPlugin(interpodaffinity.New, &config.InterPodAffinityArgs{}, twinHandle)
	twinSpread     = newSpreadPlugin()
	pluginsForTwin = []fwk.FilterPlugin{selectorPlugin, cordonPlugin, taintPlugin, portPlugin, twinAffinity, twinSpread}
)

func newSpreadPlugin() fwk.FilterPlugin {
	args := &config.PodTopologySpreadArgs{DefaultingType: config.ListDefaulting}
	gates := feature.Features{EnableNodeInclusionPolicyInPodTopologySpread: true}
	plugin, err := podtopologyspread.New(context.Background(), args, twinHandle, gates)
	if err != nil {
		panic(err)
	}
	return plugin.(fwk.FilterPlugin)
}

func (t twin) with(pod *corev1.Pod, position int) twin {
	return twin{nodes: t.nodes, pods: append(slices.Clip(t.pods), podOnNode{pod: pod, node: position})}
}

func (t twin) takers(pod *corev1.Pod) (positions []int) {
	var nodes []*node
	var free []Amounts
	for _, obj := range t.nodes {
		nodes = append(nodes, &node{Node: &Node{Node: obj}})
		free = append(free, AmountsOf(obj.Status.Allocatable))
	}
	for _, p := range t.pods {
		info, _ := framework.NewPodInfo(p.pod)
		o := &Occupant{Shape: &Shape{info: info, ports: p.pod.Spec.Containers[0].Ports}, present: true}
		nodes[p.node].occupants = append(nodes[p.node].occupants, o)
		free[p.node].Add(NeedsOf(p.pod), -1)
	}
	twinHandle.snapshot.antiAffine = nodes
	var cycles []*cycle
	for _, plugin := range pluginsForTwin {
		cycles = append(cycles, startCycle(plugin, pod, infosOf(nodes)))
	}
	for i, n := range nodes {
		refuses := func(c *cycle) bool { return !c.passes(n) }
		if free[i].Covers(NeedsOf(pod)) && !slices.ContainsFunc(cycles, refuses) {
			positions = append(positions, i)
		}
	}
	return positions
}

// fits tries every node for every pod, in the order given.
func (t twin) fits(pods []*corev1.Pod) bool {
	if len(pods) == 0 {
		return true
	}
	return slices.ContainsFunc(t.takers(pods[0]), func(position int) bool {
		return t.with(pods[0], position).fits(pods[1:])
	})
}

// admits reports whether the scheduler could have placed the pods as given, in some order.
func (t twin) admits(pods []podOnNode) bool {
	for i, p := range pods {
		rest := slices.Delete(slices.Clone(pods), i, i+1)
		if slices.Contains(t.takers(p.pod), p.node) && t.with(p.pod, p.node).admits(rest) {
			return true
		}
	}
	return len(pods) == 0
}
