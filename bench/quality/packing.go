package main

import (
	"fmt"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/bench/rig"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/policy"
	"muster.dev/muster/internal/schedule/virtual"
)

// packer returns the node of each pod, or "" for one that is left without. No pod ends.
type packer func(cluster policy.Input, pods []fit.Amounts) (nodes []string)

func printPacking(folder string) error {
	nodes, err := readAmounts(filepath.Join(folder, nodeFile), "gpu", podsPerNode)
	if err != nil {
		return err
	}
	pods, err := readAmounts(filepath.Join(folder, podFile), "num_gpu", 1)
	if err != nil {
		return err
	}
	fmt.Println()
	rig.PrintHeader("Placed by", "GPUs in use at the end", "8-GPU nodes that are empty at half load", "Pods placed")
	cluster := emptyCluster(nodes)
	printPacked("Muster", cluster, pods, packAsMuster)
	printPacked("The stock scheduler's default scoring", cluster, pods, packAsStock)
	return nil
}

func printPacked(name string, cluster policy.Input, pods []fit.Amounts, pack packer) {
	var total, used int64
	empty := map[string]bool{}
	for _, node := range cluster.Nodes {
		gpus := fit.AmountsOf(node.Status.Allocatable)[gpu]
		total += gpus
		if gpus == gpusPerNode {
			empty[node.Name] = true
		}
	}
	large := len(empty)
	placed := 0
	for i, node := range pack(cluster, pods) {
		if 2*used < total {
			delete(empty, node)
		}
		if node != "" {
			placed++
			used += pods[i][gpu]
		}
	}
	rig.PrintRow(
		name,
		fmt.Sprintf("%d of %d, or %.1f%%", used, total, 100*float64(used)/float64(total)),
		fmt.Sprintf("%d of %d", len(empty), large),
		fmt.Sprintf("%d of %d", placed, len(pods)),
	)
}

// packAsMuster makes each pod a gang of its own. One that does not fit stays in line, and may get the reservation.
func packAsMuster(cluster policy.Input, pods []fit.Amounts) []string {
	jobs := make([]virtual.Job, len(pods))
	for i, needs := range pods {
		jobs[i].Gang = newGang(i, fit.NewShape(&corev1.Pod{}, needs), 1, epoch)
	}
	nodes := make([]string, len(pods))
	for i, fate := range virtual.Run(virtual.Scenario{Input: cluster, Jobs: jobs}, nil).Fates {
		if len(fate.Stints) > 0 {
			nodes[i] = fate.Stints[0].Tenures[0].Node
		}
	}
	return nodes
}
