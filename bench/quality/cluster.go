package main

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/policy"
	"muster.dev/muster/internal/schedule/queues"
)

const (
	gpu         = "nvidia.com/gpu"
	gpusPerNode = 8
	podsPerNode = 110
)

var epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// emptyCluster has the nodes, and one queue without limits.
func emptyCluster(nodes []fit.Amounts) policy.Input {
	queue := &scheduling.Queue{ObjectMeta: metav1.ObjectMeta{Name: scheduling.DefaultQueue}}
	in := policy.Input{Now: epoch, Queues: queues.NewTree([]*scheduling.Queue{queue})}
	for i, allocatable := range nodes {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("node-", i)}}
		node.Status.Allocatable = allocatable.List()
		in.Nodes = append(in.Nodes, fit.NewNode(node))
	}
	return in
}

// newGang returns a waiting gang of like pods. Of gangs that are queued at one time, the lower number goes first.
func newGang(number int, pod *fit.Shape, pods int, queuedAt time.Time) policy.Gang {
	name := fmt.Sprintf("gang-%07d", number)
	request := &policy.Request{
		Key:      plan.Key{Name: name},
		UID:      types.UID(name),
		Job:      name,
		Queue:    scheduling.DefaultQueue,
		QueuedAt: queuedAt,
		Short:    true,
	}
	members := make([]int, pods)
	for i := range members {
		members[i] = i
	}
	request.Required.Add("worker", pod, members)
	request.Demand = fit.Total(request.Required.Demands)
	return policy.Gang{Request: request}
}
