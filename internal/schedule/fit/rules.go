package fit

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeports"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeunschedulable"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/tainttoleration"
)

// rule is one of kube-scheduler's filters, prepared for one pod.
type rule struct {
	// says completes "3 nodes are …".
	says   string
	passes func(fwk.NodeInfo) bool
}

type rules []rule

// objection is what the first rule that the node fails says, or "".
func (all rules) objection(node fwk.NodeInfo) string {
	for _, r := range all {
		if !r.passes(node) {
			return r.says
		}
	}
	return ""
}

// features are those that are on by default in every supported release.
var features = feature.Features{
	EnableNodeInclusionPolicyInPodTopologySpread: true,
	EnableMatchLabelKeysInPodTopologySpread:      true,
}

type factory func(context.Context, runtime.Object, fwk.Handle, feature.Features) (fwk.Plugin, error)

func pluginRule(says string, build factory, args runtime.Object, h handle, pod *corev1.Pod) rule {
	ctx := context.Background()
	state := framework.NewCycleState()
	plugin, err := build(ctx, args, h, features)
	if err != nil {
		// Its arguments are constants.
		panic(err)
	}
	if pre, has := plugin.(fwk.PreFilterPlugin); has {
		if _, status := pre.PreFilter(ctx, state, pod, h.nodes); !status.IsSuccess() {
			return rule{says: says, passes: func(fwk.NodeInfo) bool { return status.IsSkip() }}
		}
	}
	filter := plugin.(fwk.FilterPlugin)
	return rule{
		says:   says,
		passes: func(node fwk.NodeInfo) bool { return filter.Filter(ctx, state, pod, node).IsSuccess() },
	}
}

// nodeRules depend on the node alone.
func nodeRules(pod *corev1.Pod) rules {
	return rules{
		pluginRule(
			"ruled out by its node selector or affinity",
			nodeaffinity.New,
			&config.NodeAffinityArgs{},
			handle{},
			pod,
		),
		pluginRule("cordoned", nodeunschedulable.New, nil, handle{}, pod),
		pluginRule("tainted", tainttoleration.New, nil, handle{}, pod),
	}
}

func portRule(pod *corev1.Pod) rule {
	return pluginRule("using one of its host ports", nodeports.New, nil, handle{}, pod)
}

// neighbourRules depend on the other pods. Those of a pod with affinity or spread hold only until the next is added.
func (r *Room) neighbourRules(pod *corev1.Pod) (all rules) {
	if usesHostPorts(pod) {
		all = append(all, portRule(pod))
	}
	if r.repellers > 0 || repels(pod) || attracts(pod) {
		all = append(
			all,
			pluginRule(
				"ruled out by pod affinity or anti-affinity",
				interpodaffinity.New,
				&config.InterPodAffinityArgs{},
				handle{view: r.view, nodes: r.infos()},
				pod,
			),
		)
	}
	if spreads(pod) {
		all = append(all, spreadRule(pod, r.infos()), pinnedSpreadRule(pod))
	}
	return all
}

func spreadRule(pod *corev1.Pod, nodes []fwk.NodeInfo) rule {
	return pluginRule(
		"ruled out by its spread",
		podtopologyspread.New,
		&config.PodTopologySpreadArgs{DefaultingType: config.ListDefaulting},
		handle{nodes: nodes},
		pod,
	)
}

// pinnedSpreadRule is what the scheduler makes of a spread once the pod is pinned. It
// then sees one domain, which with minDomains limits the pods on the one node to maxSkew.
func pinnedSpreadRule(pod *corev1.Pod) rule {
	limited := slices.ContainsFunc(
		pod.Spec.TopologySpreadConstraints,
		func(c corev1.TopologySpreadConstraint) bool { return c.MinDomains != nil },
	)
	return rule{
		says:   "ruled out by its spread",
		passes: func(node fwk.NodeInfo) bool { return !limited || spreadRule(pod, []fwk.NodeInfo{node}).passes(node) },
	}
}

func mindsNeighbours(pod *corev1.Pod) bool { return attracts(pod) || repels(pod) || spreads(pod) }

func repels(pod *corev1.Pod) bool {
	a := pod.Spec.Affinity
	return a != nil && a.PodAntiAffinity != nil &&
		len(a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0
}

func attracts(pod *corev1.Pod) bool {
	a := pod.Spec.Affinity
	return a != nil && a.PodAffinity != nil && len(a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0
}

func spreads(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable == corev1.DoNotSchedule
	})
}

func usesHostPorts(pod *corev1.Pod) bool {
	uses := func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.HostPort != 0 })
	}
	return slices.ContainsFunc(pod.Spec.Containers, uses) || slices.ContainsFunc(pod.Spec.InitContainers, uses)
}
