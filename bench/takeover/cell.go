package main

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/bench/rig"
)

// A cell is 4 nodes, with 32 pods of 4 ReplicaSets and the 8 pods of one Volcano Job. The cluster is copies of one.
const (
	nodesPerCell = 4
	podsPerCell  = 40
)

// cellName is in the name of each object of a cell. All have one length.
func cellName(number int) string { return fmt.Sprintf("cell%05d", number) }

// buildFirstCell goes through the API server and the controller, so its objects are what those would store.
func (b *bed) buildFirstCell(ctx context.Context, binaries rig.Binaries) (jobUID types.UID, err error) {
	var nodes []string
	for i := range nodesPerCell {
		nodes = append(nodes, fmt.Sprint("training-", cellName(0), "-", i))
		if err := b.addNode(ctx, nodes[i]); err != nil {
			return "", err
		}
	}
	for i := range nodesPerCell {
		if err := b.addReplicaSet(ctx, fmt.Sprint("service-", cellName(0), "-", i), nodes); err != nil {
			return "", err
		}
	}
	controller, err := binaries.StartController(ctx, b.cluster.Kubeconfig(), "--leader-elect=false")
	if err != nil {
		return "", err
	}
	defer controller.Kill()
	job, err := b.submit(ctx, newGPUJob("train-"+cellName(0)))
	if err != nil {
		return "", err
	}
	if err := b.runPodsOf(ctx, job); err != nil {
		return "", err
	}
	_, err = b.writesOnceQuiet(ctx)
	return job.UID, err
}

func (b *bed) addNode(ctx context.Context, name string) error {
	nodes := b.client.CoreV1().Nodes()
	asKubelet := metav1.CreateOptions{FieldManager: "kubelet"}
	node, err := nodes.Create(ctx, newNode(name), asKubelet)
	if err != nil {
		return err
	}
	// The API server taints a new node as not ready.
	node.Spec.Taints = nil
	_, untaintErr := nodes.Update(ctx, node, metav1.UpdateOptions{})
	_, err = b.client.StorageV1().CSINodes().Create(ctx, newCSINode(name), asKubelet)
	return errors.Join(untaintErr, err)
}

func (b *bed) addReplicaSet(ctx context.Context, name string, nodes []string) error {
	asManager := metav1.CreateOptions{FieldManager: "kube-controller-manager"}
	set, err := b.client.AppsV1().ReplicaSets(metav1.NamespaceDefault).Create(ctx, newReplicaSet(name), asManager)
	if err != nil {
		return err
	}
	for i := range int(*set.Spec.Replicas) {
		pod, err := b.client.CoreV1().Pods(set.Namespace).Create(ctx, newReplica(set, nodes[i%len(nodes)]), asManager)
		if err != nil {
			return err
		}
		if err := b.reportRunning(ctx, pod); err != nil {
			return err
		}
	}
	return nil
}
