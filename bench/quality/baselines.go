package main

import (
	"slices"
	"sync"

	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/policy"
)

// fifo starts gangs in the order of their arrival, up to the first that does not fit.
func fifo(in policy.Input) policy.Decision { return oldestFirst(in, false) }

// greedy starts every gang that fits, the oldest first, and keeps room for none.
func greedy(in policy.Input) policy.Decision { return oldestFirst(in, true) }

// oldestFirst picks nodes as Muster does, so that the contenders differ only in who goes first.
func oldestFirst(in policy.Input, passing bool) policy.Decision {
	free := int64(clusterGPUs)
	var waiting []int
	for i, g := range in.Gangs {
		if g.PlacedAt.IsZero() {
			waiting = append(waiting, i)
		} else {
			free -= g.Demand[gpu]
		}
	}
	slices.SortStableFunc(waiting, func(a, b int) int { return in.Gangs[a].QueuedAt.Compare(in.Gangs[b].QueuedAt) })
	// Most decisions find too few GPUs free for any gang, and are quick without the nodes.
	cluster := sync.OnceValue(func() *fit.Cluster { return clusterOf(in) })
	outcomes := make([]policy.Outcome, len(in.Gangs))
	for _, i := range waiting {
		g := in.Gangs[i]
		if g.Demand[gpu] <= free {
			outcomes[i] = place(cluster(), g.Request)
		}
		if outcomes[i].Placed {
			free -= g.Demand[gpu]
		} else if !passing {
			break
		}
	}
	return policy.Decision{Outcomes: outcomes}
}

func clusterOf(in policy.Input) *fit.Cluster {
	cluster := fit.New(in.Catalog, in.Nodes)
	for _, g := range in.Gangs {
		for _, pod := range g.Pods {
			cluster.Add(pod.Shape, pod.Node)
		}
	}
	return cluster
}

func place(cluster *fit.Cluster, r *policy.Request) policy.Outcome {
	demand := r.Required.Demands[0]
	if r.Topology != nil {
		demand.Footing = &fit.Footing{Rules: r.Topology.Rules}
	}
	placement, fits := cluster.Place([]fit.Demand{demand}, fit.Limits{})
	if !fits {
		return policy.Outcome{}
	}
	var seats []policy.Seat
	for member, o := range placement[0] {
		pod := policy.Pod{Shape: demand.Shape, Node: o.NodeName()}
		seats = append(seats, policy.Seat{Set: demand.Name, Member: member, Pod: pod})
	}
	return policy.Outcome{Placed: true, Seats: seats}
}
