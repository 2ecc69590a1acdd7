package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/queues"
)

const (
	claimantNodes = 64
	borrowers     = 4
)

// crowd is as many running gangs as nodes, which they fill.
type crowd struct {
	name string
	// pods is the size of each gang. Its pods are on random nodes, so a node is free only if as many gangs go.
	pods int
	// preempts puts the claimant in a queue of the running gangs, with a higher priority.
	preempts bool
}

// choice is the decision in which a gang that needs whole nodes makes its claim.
type choice struct {
	// first is the time of a controller's first decision, which parses all pods and Gangs. took is that of a later one.
	first, took time.Duration
	victims     int
}

func decisionWithVictims(c crowd, nodes int) choice {
	b := newBed(nodes)
	c.addQueues(b)
	random := rand.New(rand.NewPCG(1, 1))
	var layers [][]int
	for range c.pods {
		layers = append(layers, random.Perm(nodes))
	}
	for i := range nodes {
		r := gang.Parse(c.runningGang(i))
		for member, layer := range layers {
			r.Sets[0].Seats[member] = nodeName(layer[i])
		}
		b.put(plan.Gangs.Resource, r.Edited())
		b.startPods(r)
	}
	claimant := newGang("claimant", 16_000, claimantNodes)
	if c.preempts {
		claimant.Spec.Queue = "borrower-0"
		claimant.Spec.PriorityClassName = "high"
	}
	b.put(plan.Gangs.Resource, claimant)
	b.decide()
	first := b.took
	b.decide()
	claim := b.writes[0].Object.(*v1alpha1.Gang).Status.Claim
	if claim == nil {
		panic("no claim was made: " + b.writes[0].Object.(*v1alpha1.Gang).Status.Message)
	}
	return choice{first: first, took: b.took, victims: len(claim.Victims)}
}

// addQueues lets the default queue deserve the claimant's room, and the others nothing.
func (c crowd) addQueues(b *bed) {
	owner := &scheduling.Queue{ObjectMeta: metav1.ObjectMeta{Name: scheduling.DefaultQueue}}
	owner.Spec.Deserved = fit.Amounts{"cpu": 16_000 * claimantNodes}.List()
	b.put(plan.Queues.Resource, owner)
	for i := range borrowers {
		q := &scheduling.Queue{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("borrower-", i)}}
		q.Annotations = map[string]string{queues.EvictAnnotation: "reclaim,preempt"}
		q.Spec.Deserved = fit.Amounts{"cpu": 0}.List()
		b.put(plan.Queues.Resource, q)
	}
	b.put(
		plan.PriorityClasses.Resource,
		&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "high"}, Value: 1},
	)
}

func (c crowd) runningGang(i int) *v1alpha1.Gang {
	g := newGang(fmt.Sprint("running-", i), 16_000/c.pods, c.pods)
	g.Spec.Queue = fmt.Sprint("borrower-", i%borrowers)
	if c.preempts {
		g.Spec.Queue = "borrower-0"
	}
	g.Spec.PodSets[0].Evictable = true
	g.Status.State = v1alpha1.GangRunning
	g.Status.PlacedAt = new(metav1.Unix(int64(1+i), 0))
	requests := fit.Amounts{"cpu": int64(16_000 / c.pods), "memory": 1 << 30, "pods": 1}.List()
	g.Status.PodSets = []v1alpha1.PodSetStatus{{Name: "worker", Requests: requests, Released: true}}
	return g
}

func printVictims(runs int) {
	fmt.Println(
		"\n| Victims for 64 nodes | 500 nodes and gangs | 5,000 of each | Ratio | As a first decision | Victims |",
	)
	fmt.Println("|---|---|---|---|---|---|")
	for _, c := range []crowd{
		{name: "Reclaim from 4 queues; each gang has one node", pods: 1},
		{name: "Reclaim; each gang has a quarter of 4 random nodes", pods: 4},
		{name: "Preempt; the same gangs", pods: 4, preempts: true},
	} {
		var small, large, first []time.Duration
		var last choice
		for range runs {
			small = append(small, decisionWithVictims(c, 500).took)
			last = decisionWithVictims(c, 5000)
			large = append(large, last.took)
			first = append(first, last.first)
		}
		ratio := milliseconds(large) / milliseconds(small)
		const format = "| %s | %.1f ms | %.1f ms | %.1f | %.0f ms | %d |\n"
		fmt.Printf(format, c.name, milliseconds(small), milliseconds(large), ratio, milliseconds(first), last.victims)
	}
}
