package fit

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
)

// rule is one reason for which a node may refuse one shape of pod.
type rule struct {
	// says completes "3 nodes are …".
	says   string
	passes func(*node) bool
	// moved, if set, must be told when a pod of the shape comes to a node (1) or leaves it (-1).
	moved func(n *node, delta int)
}

type rules []rule

// objection is what the first rule that the node fails says, or "".
func (all rules) objection(n *node) string {
	for _, r := range all {
		if !r.passes(n) {
			return r.says
		}
	}
	return ""
}

func (all rules) moved(n *node, delta int) {
	for _, r := range all {
		if r.moved != nil {
			r.moved(n, delta)
		}
	}
}

// features only matter for fields that the API server drops unless the cluster has the feature too.
var features = feature.Features{
	EnableTaintTolerationComparisonOperators: true,
	EnableVolumeAttributesClass:              true,
	EnableVolumeLimitScaling:                 true,
}

type pluginFactory func(context.Context, runtime.Object, fwk.Handle, feature.Features) (fwk.Plugin, error)

// newPlugin cannot fail, because its arguments are constants.
func newPlugin(build pluginFactory, args runtime.Object, h fwk.Handle) fwk.FilterPlugin {
	plugin, err := build(context.Background(), args, h, features)
	utilruntime.Must(err)
	return plugin.(fwk.FilterPlugin)
}

// cycle is one of kube-scheduler's filter plugins, prepared for one pod.
type cycle struct {
	plugin fwk.FilterPlugin
	pod    *corev1.Pod
	state  fwk.CycleState
	// verdict is what the plugin made of the pod alone. Unless that is success, it holds for all nodes.
	verdict *fwk.Status
}

func startCycle(plugin fwk.FilterPlugin, pod *corev1.Pod, nodes []fwk.NodeInfo) *cycle {
	c := &cycle{plugin: plugin, pod: pod, state: framework.NewCycleState()}
	if pre, has := plugin.(fwk.PreFilterPlugin); has {
		_, c.verdict = pre.PreFilter(context.Background(), c.state, pod, nodes)
	}
	return c
}

func (c *cycle) accepts(n fwk.NodeInfo) bool {
	if !c.verdict.IsSuccess() {
		return c.verdict.IsSkip()
	}
	return c.plugin.Filter(context.Background(), c.state, c.pod, n).IsSuccess()
}

func (c *cycle) passes(n *node) bool { return c.accepts(nodeInfo{node: n}) }

// nodeInfo is as much of the scheduler's picture of a node as the filter plugins read.
type nodeInfo struct {
	fwk.NodeInfo
	node *node
}

func (i nodeInfo) Node() *corev1.Node { return i.node.Node.Node }

func (i nodeInfo) GetPods() (pods []fwk.PodInfo) {
	for o := range i.node.present() {
		pods = append(pods, o.info)
	}
	return pods
}

func (i nodeInfo) GetPodsWithRequiredAntiAffinity() (pods []fwk.PodInfo) {
	for o := range i.node.present() {
		if o.hasAntiAffinity() {
			pods = append(pods, o.info)
		}
	}
	return pods
}

func (i nodeInfo) GetUsedPorts() fwk.HostPortInfo {
	used := fwk.HostPortInfo{}
	for o := range i.node.present() {
		for _, port := range o.ports {
			used.Add(port.HostIP, string(port.Protocol), port.HostPort)
		}
	}
	return used
}

func infosOf(nodes []*node) []fwk.NodeInfo {
	infos := make([]fwk.NodeInfo, len(nodes))
	for i, n := range nodes {
		infos[i] = nodeInfo{node: n}
	}
	return infos
}
