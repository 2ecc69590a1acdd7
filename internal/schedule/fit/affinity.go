package fit

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"

	"muster.dev/muster/internal/core/plan"
)

// label is a key and a value. The zero label stands for any pod.
type label struct{ key, value string }

// antiAffinityIndex files occupants by a label that a pod must have for their anti-affinity to concern it.
// So a pod pays only for the occupants that may turn it away.
type antiAffinityIndex map[label][]*Occupant

func (x antiAffinityIndex) file(o *Occupant) (undo func()) {
	var filed []label
	for _, term := range o.Pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
		filed = append(filed, oneOfWhichIsRequired(term.LabelSelector)...)
	}
	for _, l := range filed {
		x[l] = append(x[l], o)
	}
	return func() {
		for _, l := range filed {
			x[l] = x[l][:len(x[l])-1]
		}
	}
}

func oneOfWhichIsRequired(selector *metav1.LabelSelector) (required []label) {
	if selector == nil {
		return nil
	}
	if len(selector.MatchLabels) > 0 {
		key := slices.Min(slices.Collect(maps.Keys(selector.MatchLabels)))
		return []label{{key: key, value: selector.MatchLabels[key]}}
	}
	for _, requirement := range selector.MatchExpressions {
		if requirement.Operator == metav1.LabelSelectorOpIn {
			for _, value := range requirement.Values {
				required = append(required, label{key: requirement.Key, value: value})
			}
			return required
		}
	}
	return []label{{}}
}

// nodesAgainst returns the nodes, in any order, whose occupants may have an anti-affinity to the pod.
func (x antiAffinityIndex) nodesAgainst(pod *corev1.Pod) []*node {
	if len(x) == 0 {
		return nil
	}
	nodes := map[*node]bool{}
	collect := func(l label) {
		for _, o := range x[l] {
			if o.present && o.mayShun(pod) {
				nodes[o.node] = true
			}
		}
	}
	collect(label{})
	for key, value := range pod.Labels {
		collect(label{key: key, value: value})
	}
	return slices.Collect(maps.Keys(nodes))
}

// mayShun leaves namespaces to the plugin.
func (s *Shape) mayShun(pod *corev1.Pod) bool {
	return slices.ContainsFunc(s.info.RequiredAntiAffinityTerms, func(term fwk.AffinityTerm) bool {
		return term.Selector.Matches(labels.Set(pod.Labels))
	})
}

// affinityPlugin is kube-scheduler's filter for pod affinity and anti-affinity.
type affinityPlugin struct {
	fwk.FilterPlugin
	snapshot *snapshot
}

// startAffinityCycle judges a pod's own terms against the pods of some nodes, and the terms of others' pods against it.
func (c *Cluster) startAffinityCycle(pod *corev1.Pod, neighbours, antiAffine []*node) *cycle {
	if c.affinity == nil {
		h := newHandle(&snapshot{})
		h.offer(plan.Namespaces.Resource, c.catalog.All(plan.Namespaces.Resource)...)
		plugin := newPlugin(interpodaffinity.New, &config.InterPodAffinityArgs{}, h)
		c.affinity = &affinityPlugin{FilterPlugin: plugin, snapshot: h.snapshot}
	}
	c.affinity.snapshot.antiAffine = antiAffine
	return startCycle(c.affinity.FilterPlugin, pod, infosOf(neighbours))
}

// affinityRules is empty unless the pod has terms, or those of another concern it.
func (c *Cluster) affinityRules(shape *Shape) rules {
	const says = "ruled out by pod affinity or anti-affinity"
	antiAffine := c.antiAffinity.nodesAgainst(shape.Pod)
	if !shape.hasAffinity() && !shape.hasAntiAffinity() {
		if len(antiAffine) == 0 {
			return nil
		}
		return rules{{says: says, passes: c.startAffinityCycle(shape.Pod, nil, antiAffine).passes}}
	}
	started := c.startAffinityCycle(shape.Pod, c.nodes, antiAffine)
	extensions := started.plugin.(fwk.PreFilterPlugin).PreFilterExtensions()
	moved := func(n *node, delta int) {
		update := extensions.AddPod
		if delta < 0 {
			update = extensions.RemovePod
		}
		update(context.Background(), started.state, shape.Pod, shape.info, nodeInfo{node: n})
	}
	return rules{{says: says, passes: started.passes, moved: moved}}
}
