package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

// The three levels of a network, and how many nodes each domain has.
const (
	coreLabel  = "network.topology.nvidia.com/core"
	spineLabel = "network.topology.nvidia.com/spine"
	leafLabel  = "network.topology.nvidia.com/leaf"
	perSpine   = 100
	perLeaf    = 20
	cores      = 2
)

func printTopology(runs int) {
	fmt.Println("\n| One gang, in three levels | 500 nodes, 102 pods | 5,000 nodes, 1,024 pods | Ratio |")
	fmt.Println("|---|---|---|---|")
	core := v1alpha1.TopologyRule{Scope: "set", Required: true, Label: coreLabel}
	leaves := v1alpha1.TopologyRule{Scope: "slices", Required: true, Label: leafLabel, SliceSize: 8}
	for _, c := range []struct {
		name  string
		rules []v1alpha1.TopologyRule
	}{
		{name: "With no topology"},
		{name: "Requires the widest level", rules: []v1alpha1.TopologyRule{core}},
		{name: "Prefers the closest level", rules: []v1alpha1.TopologyRule{{Scope: "set", Label: leafLabel}}},
		{name: "Requires the widest, and the closest for slices of 8", rules: []v1alpha1.TopologyRule{core, leaves}},
	} {
		var small, large, smallFirst, largeFirst []time.Duration
		for range runs {
			first, later := placeClose(c.rules, 500, 102)
			smallFirst = append(smallFirst, first)
			small = append(small, later)
			first, later = placeClose(c.rules, 5000, 1024)
			largeFirst = append(largeFirst, first)
			large = append(large, later)
		}
		printScaling(c.name, small, large)
		printScaling("The same, as a first decision", smallFirst, largeFirst)
	}
}

// placeClose times a first decision, and that for a new such gang once the nodes and pods are parsed.
// Each pod needs a node to itself, and a foreign pod is on a third of the nodes.
func placeClose(rules []v1alpha1.TopologyRule, nodes, pods int) (first, later time.Duration) {
	b := newBed(0)
	random := rand.New(rand.NewPCG(1, 1))
	for i := range nodes {
		node := newNode(i)
		node.Labels[corev1.LabelTopologyZone] = "0"
		node.Labels[coreLabel] = fmt.Sprint("core-", i*cores/nodes)
		node.Labels[spineLabel] = fmt.Sprint("spine-", i/perSpine)
		node.Labels[leafLabel] = fmt.Sprint("leaf-", i/perLeaf)
		b.put(plan.Nodes.Resource, node)
		if random.IntN(3) == 0 {
			b.put(plan.Pods.Resource, newPod(fmt.Sprint("foreign-", i), node.Name, 4000))
		}
	}
	place := func(name string) time.Duration {
		g := newGang(name, 16_000, pods)
		g.Spec.PodSets[0].Topology = rules
		b.put(plan.Gangs.Resource, g)
		if b.decide() != 1 {
			panic("the gang was not placed")
		}
		b.remove(plan.Gangs.Resource, name)
		return b.took
	}
	first = place("first")
	return first, place("later")
}
