//go:build karpenter && linux

package karpenter

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/test/rig"
)

func TestKarpenter(t *testing.T) {
	b := startBed(t)
	defer b.KeepEvidence(t)
	cases := map[string]func(*team){
		"from-zero":     startsFromZero,
		"slow-boot":     keepsEarlyNodes,
		"ceiling":       buysNothingOverItsCeiling,
		"consolidation": isNotConsolidated,
		"pool-limit":    withdrawsAtThePoolsLimit,
		"one-zone":      asksWithinOneZone,
		"later-stage":   keepsTheNodeOfALaterStage,
	}
	// The cases mostly wait for Karpenter's timers, so all run at once however few cores there are.
	var all sync.WaitGroup
	for name, run := range cases {
		all.Go(func() { t.Run(name, func(t *testing.T) { run(b.newTeam(t, name)) }) })
	}
	all.Wait()
	b.wantCleanAudit(t)
}

func startsFromZero(m *team) {
	m.submit("train", 8, 3, "")
	await(m, 8, "running pods", m.running)
	m.finish(4)
}

func keepsEarlyNodes(m *team) {
	m.kubelets.order(m.name, orders{slowNodes: 1})
	m.submit("train", 8, 3, "")
	await(m, 3, "ready nodes", m.readyNodes)
	m.awaitCause("train", "waits for nodes for 8 pods; 3 have come, with room for 6")
	m.awaitSweep()
	if pods := m.pods(metav1.ListOptions{LabelSelector: "job-name"}); len(pods) > 0 {
		m.t.Errorf("the gang has %d pods before all its nodes have come", len(pods))
	}
	m.kubelets.order(m.name, orders{})
	await(m, 8, "running pods", m.running)
	m.finish(4)
}

func buysNothingOverItsCeiling(m *team) {
	m.patchQueue(`{"spec": {"capability": {"cpu": 16}}}`)
	m.submit("huge", 8, 3, "")
	m.awaitCause("huge", "needs 24 cpu")
	// Karpenter serves all pending pods together, so it would have bought for the first gang by the time of the second.
	m.submit("small", 2, 3, "")
	await(m, 2, "running pods", m.running)
	m.finish(1)
}

// isNotConsolidated lets the pool have cheaper nodes. A gang without the shield shows that Karpenter wants those.
func isNotConsolidated(m *team) {
	const cheaper = `{"spec": {"template": {"spec": {"requirements": [` + onDemand + `]}}}}`
	bare := m.newTeam(m.t, "unshielded")
	m.submit("train", 2, 1, "")
	bare.submit("train", 2, 1, `karpenter.sh/do-not-disrupt: "false"`)
	before := await(m, 2, "running pods", m.running)
	doomed := await(bare, 2, "running pods", bare.running)[0]
	m.patchPool(cheaper)
	bare.patchPool(cheaper)
	rig.Eventually(m.t, func() error {
		if slices.ContainsFunc(bare.running(), func(pod corev1.Pod) bool { return pod.UID == doomed.UID }) {
			return errors.New("the gang without the shield has not been evicted")
		}
		return nil
	})
	rig.Eventually(m.t, func() error { return m.isBlocked(before[0].Spec.NodeName) })
	if !slices.EqualFunc(before, m.running(), func(a, b corev1.Pod) bool { return a.UID == b.UID }) {
		m.t.Error("the running gang has lost a pod")
	}
	m.kubelets.order(bare.name, orders{podsSucceed: true})
	m.finish(1)
	await(bare, 0, "nodes", bare.nodes)
}

// isBlocked looks for Karpenter's word that it has considered a node, and found a shield there.
func (m *team) isBlocked(node string) error {
	about := metav1.ListOptions{FieldSelector: "reason=DisruptionBlocked,involvedObject.name=" + node}
	events, err := m.Stock.CoreV1().Events("").List(m.t.Context(), about)
	rig.Check(m.t, err)
	namesShield := func(e corev1.Event) bool { return strings.Contains(e.Message, "do-not-disrupt") }
	if !slices.ContainsFunc(events.Items, namesShield) {
		return fmt.Errorf("no event says that a shield keeps %s", node)
	}
	return nil
}

func withdrawsAtThePoolsLimit(m *team) {
	m.patchPool(`{"spec": {"limits": {"cpu": 16}}}`)
	m.patchQueue(`{"metadata": {"annotations": {"muster.dev/autoscale-deadline": "1m"}}}`)
	m.submit("train", 8, 3, "")
	m.awaitCause("train", "did not get the nodes that it asked for.*karpenter reports: .*limits")
	m.finish(2)
}

// asksWithinOneZone counts on kwok to put each node that may go anywhere in a random one of three zones.
func asksWithinOneZone(m *team) {
	m.submit("train", 8, 6, "kueue.x-k8s.io/podset-required-topology: "+corev1.LabelTopologyZone)
	await(m, 8, "running pods", m.running)
	m.finish(8)
}

func keepsTheNodeOfALaterStage(m *team) {
	const job = `{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: train, namespace: TEAM},
  spec: {queue: TEAM, tasks: [{name: first, replicas: 1, template: {spec: %[1]s}},
    {name: second, replicas: 1, dependsOn: {name: [first]}, template: {spec: %[1]s}}]}}`
	m.kubelets.order(m.name, orders{podsPull: true})
	m.create(fmt.Sprintf(job, podSpec(6)))
	bound := metav1.ListOptions{FieldSelector: "spec.nodeName!="}
	await(m, 1, "bound pods", func() []corev1.Pod { return m.pods(bound) })
	m.awaitSweep()
	m.kubelets.order(m.name, orders{})
	await(m, 2, "running pods", m.running)
	m.finish(2)
}
