package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

const (
	nodes       = 500
	gpusPerNode = 8
	queues      = 4

	shortestRun = 10 * time.Minute
	longestRun  = 10 * time.Hour
)

// sizes has the GPUs of gangs, each as often as it comes.
var sizes = []int{1, 1, 1, 1, 2, 2, 4, 4, 8, 8, 8, 16, 16, 32, 32, 64, 128, 256}

// workload is a stream of gangs that arrive at random.
type workload struct {
	name string
	// load is the work that arrives, over what the GPUs can do in that time.
	load  float64
	evict string
}

var workloads = []workload{
	{name: "90% load", load: 0.9, evict: "none"},
	{name: "150% load", load: 1.5, evict: "none"},
	{name: "150% load, with reclaim", load: 1.5, evict: "reclaim"},
}

const nodeText = `- apiVersion: v1
  kind: Node
  metadata:
    name: node-%d
  status:
    allocatable: {cpu: "96", memory: 768Gi, nvidia.com/gpu: "%d", pods: "110"}
`

const queueText = `- apiVersion: scheduling.volcano.sh/v1beta1
  kind: Queue
  metadata:
    name: team-%d
    annotations: {muster.dev/evict: %s}
  spec:
    deserved: {nvidia.com/gpu: "%d"}
`

const jobText = `- apiVersion: batch.volcano.sh/v1alpha1
  kind: Job
  metadata:
    creationTimestamp: "%[1]s"
    name: job-%[2]d
    namespace: team-%[3]d
  spec:
    queue: team-%[3]d
    runningEstimate: %[4]s
    tasks:
    - name: worker
      replicas: %[5]d
      template:
        spec:
          containers:
          - image: example.com/train:1
            name: main
            resources:
              limits: {cpu: "%[6]d", memory: %[7]dGi, nvidia.com/gpu: "%[8]d"}
          restartPolicy: Never
  status:
    conditions:
    - {lastTransitionTime: "%[1]s", status: Running}
    state: {lastTransitionTime: "%[9]s", phase: Completed}
`

// export returns some gangs of the stream in one List, as kubectl prints it.
func (w workload) export(first, gangs int) []byte {
	text := []byte("apiVersion: v1\nkind: List\nitems:\n")
	for i := range nodes {
		text = fmt.Appendf(text, nodeText, i, gpusPerNode)
	}
	for i := range queues {
		text = fmt.Appendf(text, queueText, i, w.evict, nodes*gpusPerNode/queues)
	}
	random := rand.New(rand.NewPCG(1, 0))
	arrival := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	for i := range first + gangs {
		arrival = arrival.Add(time.Duration(random.ExpFloat64() * w.meanGap()))
		job := appendJob(nil, i, arrival, random)
		if i >= first {
			text = append(text, job...)
		}
	}
	return text
}

// spread is the ratio of the longest run to the shortest. Between them, runs are uniform on a logarithmic scale.
const spread = float64(longestRun / shortestRun)

// meanGap is in nanoseconds.
func (w workload) meanGap() float64 {
	var meanSize float64
	for _, size := range sizes {
		meanSize += float64(size) / float64(len(sizes))
	}
	meanRun := float64(longestRun-shortestRun) / math.Log(spread)
	return meanSize * meanRun / (nodes * gpusPerNode * w.load)
}

func appendJob(text []byte, number int, arrival time.Time, random *rand.Rand) []byte {
	gpus := sizes[random.IntN(len(sizes))]
	perPod := min(gpus, gpusPerNode)
	ran := time.Duration(float64(shortestRun) * math.Pow(spread, random.Float64()))
	estimate := time.Duration(float64(ran) * (1 + 2*random.Float64())).Round(time.Minute)
	// The first teams are the busiest, so they borrow from the others.
	queue := min(random.IntN(queues), random.IntN(queues))
	created := arrival.Format(time.RFC3339)
	ended := arrival.Add(ran).Format(time.RFC3339)
	return fmt.Appendf(
		text,
		jobText,
		created,
		number,
		queue,
		estimate,
		gpus/perPod,
		11*perPod,
		90*perPod,
		perPod,
		ended,
	)
}
