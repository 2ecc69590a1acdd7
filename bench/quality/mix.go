package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/virtual"
)

const (
	clusterGPUs = 1024
	largestGang = 256

	shortestRun = 10 * time.Minute
	longestRun  = 10 * time.Hour
	// worstEstimate is how many times too long an estimate can be.
	worstEstimate = 3
)

// mix says how often gangs of 1, 2, 4 and so on up to 256 GPUs come.
type mix struct {
	name    string
	weights []int
}

var mixes = []mix{
	{name: "Mostly small", weights: []int{60, 30, 30, 30, 20, 14, 8, 5, 3}},
	{name: "All sizes alike", weights: []int{1, 1, 1, 1, 1, 1, 1, 1, 1}},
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

// newJob has one pod for each node's worth of GPUs. Its runtime is uniform on a logarithmic scale.
func newJob(number int, gpus int64, random *rand.Rand) virtual.Job {
	perPod := min(gpus, gpusPerNode)
	runtime := shortestRun.Seconds() * math.Pow(longestRun.Seconds()/shortestRun.Seconds(), random.Float64())
	gang := newGang(number, fit.NewShape(&corev1.Pod{}, room(perPod, 1)), int(gpus/perPod), epoch)
	gang.Duration = seconds(runtime * (1 + (worstEstimate-1)*random.Float64()))
	return virtual.Job{Gang: gang, Runtime: seconds(runtime)}
}

func seconds(n float64) time.Duration { return time.Duration(n) * time.Second }
