package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/policy"
	"muster.dev/muster/internal/schedule/topology"
	"muster.dev/muster/internal/schedule/virtual"
)

const (
	clusterGPUs  = 1024
	largestGang  = 256
	nodesPerRack = 8

	shortestRun = 10 * time.Minute
	longestRun  = 10 * time.Hour
	// worstEstimate is how many times too long an estimate can be.
	worstEstimate = 3
)

// mix says how often gangs of 1, 2, 4 and so on up to 256 GPUs come.
type mix struct {
	name    string
	weights []int
	// racks is set if the nodes have racks, and each gang requires one, or one for each rack's worth of its pods.
	racks bool
}

var mixes = []mix{
	{name: "Mostly small", weights: []int{60, 30, 30, 30, 20, 14, 8, 5, 3}},
	{name: "All sizes alike", weights: []int{1, 1, 1, 1, 1, 1, 1, 1, 1}},
	{name: "Mostly small, in racks", weights: []int{60, 30, 30, 30, 20, 14, 8, 5, 3}, racks: true},
}

// room is that of so many GPUs, with the CPUs and memory that go with them.
func room(gpus, pods int64) fit.Amounts {
	return fit.Amounts{gpu: gpus, "cpu": gpus * 12_000, "memory": gpus * 96 << 30, "pods": pods}
}

// jobs returns gangs in the order of their arrival, which is at random and brings the load that is asked for.
func (m mix) jobs(seed uint64, o options) []virtual.Job {
	random := rand.New(rand.NewPCG(seed, 0))
	var sizes []int64
	for exponent, weight := range m.weights {
		sizes = append(sizes, slices.Repeat([]int64{1 << exponent}, weight)...)
	}
	jobs := make([]virtual.Job, o.gangs)
	moments := make([]float64, o.gangs)
	var work float64
	for i := range jobs {
		jobs[i] = newJob(i, sizes[random.IntN(len(sizes))], random)
		if m.racks {
			keepInRacks(jobs[i].Request)
		}
		moments[i] = random.Float64()
		work += float64(jobs[i].Demand[gpu]) * jobs[i].Runtime.Seconds()
	}
	slices.Sort(moments)
	span := work / clusterGPUs / o.load
	for i := range jobs {
		jobs[i].Arrival = epoch.Add(seconds(moments[i] * span))
		jobs[i].QueuedAt = jobs[i].Arrival
	}
	return jobs
}

func keepInRacks(r *policy.Request) {
	if d := r.Required.Demands[0]; d.Count > 1 {
		rule := v1alpha1.TopologyRule{Scope: d.Name, Required: true, Label: topology.RackLabel, SliceSize: nodesPerRack}
		r.Topology = &policy.Topology{Rules: map[string][]v1alpha1.TopologyRule{d.Name: {rule}}}
	}
}

// nodes are those of the cluster.
func (m mix) nodes() policy.Input {
	in := emptyCluster(slices.Repeat([]fit.Amounts{room(gpusPerNode, podsPerNode)}, clusterGPUs/gpusPerNode))
	for i, node := range in.Nodes {
		if m.racks {
			node.Labels = map[string]string{topology.RackLabel: fmt.Sprint("rack-", i/nodesPerRack)}
			in.Nodes[i] = fit.NewNode(node.Node)
		}
	}
	return in
}

// newJob has one pod for each node's worth of GPUs. Its runtime is uniform on a logarithmic scale.
func newJob(number int, gpus int64, random *rand.Rand) virtual.Job {
	perPod := min(gpus, gpusPerNode)
	runtime := shortestRun.Seconds() * math.Pow(longestRun.Seconds()/shortestRun.Seconds(), random.Float64())
	gang := newGang(number, fit.NewShape(&corev1.Pod{}, room(perPod, 1)), int(gpus/perPod), epoch)
	gang.Duration = seconds(runtime * (1 + (worstEstimate-1)*random.Float64()))
	return virtual.Job{Gang: gang, Runtime: seconds(runtime)}
}

func seconds(n float64) time.Duration { return time.Duration(n) * time.Second }
