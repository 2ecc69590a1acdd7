package main

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"

	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/policy"
)

// stock picks nodes with kube-scheduler's own plugins for resources, set up as they are by default. Its other
// plugins give all nodes one score for a pod that has nothing but requests.
type stock struct {
	filter  *noderesources.Fit
	scorers []scorer
	nodes   []fwk.NodeInfo
	// next is the node at which the search for the next pod begins.
	next   int
	random *rand.Rand
}

type scorer interface {
	fwk.PreScorePlugin
	fwk.ScorePlugin
}

// withoutDevices is all that the plugins need of a scheduler.
type withoutDevices struct{ fwk.Handle }

func (withoutDevices) SharedDRAManager() fwk.SharedDRAManager { return nil }

func packAsStock(cluster policy.Input, pods []fit.Amounts) []string {
	ctx := context.Background()
	s := newStock(ctx, cluster.Nodes)
	nodes := make([]string, len(pods))
	for i, needs := range pods {
		requests := needs.List()
		delete(requests, corev1.ResourcePods)
		container := corev1.Container{Resources: corev1.ResourceRequirements{Requests: requests}}
		pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{container}}}
		state := framework.NewCycleState()
		if feasible := s.feasible(ctx, state, pod); len(feasible) > 0 {
			node := s.best(ctx, state, pod, feasible)
			node.(*framework.NodeInfo).AddPod(pod)
			nodes[i] = node.Node().Name
		}
	}
	return nodes
}

func newStock(ctx context.Context, nodes []*fit.Node) *stock {
	resources := []config.ResourceSpec{{Name: "cpu", Weight: 1}, {Name: "memory", Weight: 1}}
	strategy := &config.ScoringStrategy{Type: config.LeastAllocated, Resources: resources}
	fitArgs := &config.NodeResourcesFitArgs{ScoringStrategy: strategy}
	least, err := noderesources.NewFit(ctx, fitArgs, withoutDevices{}, feature.Features{})
	utilruntime.Must(err)
	balanceArgs := &config.NodeResourcesBalancedAllocationArgs{Resources: resources}
	balanced, err := noderesources.NewBalancedAllocation(ctx, balanceArgs, withoutDevices{}, feature.Features{})
	utilruntime.Must(err)
	s := &stock{
		filter:  least.(*noderesources.Fit),
		scorers: []scorer{least.(scorer), balanced.(scorer)},
		random:  rand.New(rand.NewPCG(0, 0)),
	}
	for _, node := range nodes {
		info := framework.NewNodeInfo()
		info.SetNode(node.Node)
		s.nodes = append(s.nodes, info)
	}
	return s
}

// feasible goes round the nodes until it has as many as the default percentageOfNodesToScore asks for.
func (s *stock) feasible(ctx context.Context, state fwk.CycleState, pod *corev1.Pod) (found []fwk.NodeInfo) {
	_, status := s.filter.PreFilter(ctx, state, pod, s.nodes)
	utilruntime.Must(status.AsError())
	percentage := max(5, 50-len(s.nodes)/125)
	enough := max(100, len(s.nodes)*percentage/100)
	for tried := 0; tried < len(s.nodes) && len(found) < enough; tried++ {
		if node := s.nodes[s.next]; s.filter.Filter(ctx, state, pod, node).IsSuccess() {
			found = append(found, node)
		}
		s.next = (s.next + 1) % len(s.nodes)
	}
	return found
}

// best breaks ties at random.
func (s *stock) best(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, nodes []fwk.NodeInfo) fwk.NodeInfo {
	scores := make([]int64, len(nodes))
	for _, plugin := range s.scorers {
		utilruntime.Must(plugin.PreScore(ctx, state, pod, nodes).AsError())
		for i, node := range nodes {
			score, status := plugin.Score(ctx, state, pod, node)
			utilruntime.Must(status.AsError())
			scores[i] += score
		}
	}
	order := s.random.Perm(len(nodes))
	return nodes[slices.MaxFunc(order, func(a, b int) int { return cmp.Compare(scores[a], scores[b]) })]
}
