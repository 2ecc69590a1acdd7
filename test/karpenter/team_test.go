//go:build karpenter && linux

package karpenter

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"muster.dev/muster/internal/schedule/placeholder"
	"muster.dev/muster/test/rig"
)

// team has a namespace, a NodePool and a queue that autoscales, all of one name. Its nodes have 8 CPUs.
type team struct {
	*bed
	t    *testing.T
	name string
}

const teamObjects = `{apiVersion: v1, kind: Namespace, metadata: {name: TEAM}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue,
  metadata: {name: TEAM, annotations: {muster.dev/autoscale: "true"}}, spec: {}}
---
{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: TEAM}, spec: {
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 0s, budgets: [{nodes: 100%}]},
  template: {spec: {nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: default},
    startupTaints: [{key: ` + bootTaint + `, effect: NoSchedule}],
    requirements: [` + onDemand + `, {key: node.kubernetes.io/instance-type, operator: In, values: [large]}]}}}}`

const onDemand = `{"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["on-demand"]}`

func (b *bed) newTeam(t *testing.T, name string) *team {
	m := &team{bed: b, t: t, name: name}
	m.create(teamObjects)
	rig.Check(t, b.PrepareNamespace(t.Context(), name))
	return m
}

func (m *team) create(objects string) { m.Create(m.t, strings.ReplaceAll(objects, "TEAM", m.name)) }

func podSpec(cpus int) string {
	return fmt.Sprintf(`{restartPolicy: Never, nodeSelector: {karpenter.sh/nodepool: TEAM},
  containers: [{name: main, image: none, resources: {requests: {cpu: %d}}}]}`, cpus)
}

// submit creates a Job that is a gang. The annotations are those of its pods, as the inside of a YAML map.
func (m *team) submit(name string, pods, cpus int, annotations string) {
	const job = `{apiVersion: batch/v1, kind: Job,
  metadata: {name: %s, namespace: TEAM, labels: {muster.dev/queue: TEAM}},
  spec: {managedBy: muster.dev/job-controller, parallelism: %d, template: {metadata: {annotations: {%s}}, spec: %s}}}`
	m.create(fmt.Sprintf(job, name, pods, annotations, podSpec(cpus)))
}

func (m *team) patch(apiVersion, kind, changes string) {
	obj := &unstructured.Unstructured{}
	obj.SetAPIVersion(apiVersion)
	obj.SetKind(kind)
	obj.SetName(m.name)
	rig.Check(m.t, m.Custom.Patch(m.t.Context(), obj, client.RawPatch(types.MergePatchType, []byte(changes))))
}

func (m *team) patchPool(changes string)  { m.patch("karpenter.sh/v1", "NodePool", changes) }
func (m *team) patchQueue(changes string) { m.patch("scheduling.volcano.sh/v1beta1", "Queue", changes) }

func (m *team) nodes() []corev1.Node {
	inPool := metav1.ListOptions{LabelSelector: poolLabel + "=" + m.name}
	list, err := m.Stock.CoreV1().Nodes().List(m.t.Context(), inPool)
	rig.Check(m.t, err)
	return list.Items
}

func (m *team) pods(options metav1.ListOptions) []corev1.Pod {
	list, err := m.Stock.CoreV1().Pods(m.name).List(m.t.Context(), options)
	rig.Check(m.t, err)
	return list.Items
}

func (m *team) running() []corev1.Pod {
	return m.pods(metav1.ListOptions{FieldSelector: "status.phase=Running"})
}

func (m *team) placeholders() []corev1.Pod {
	return m.pods(metav1.ListOptions{LabelSelector: placeholder.GangLabel})
}

func (m *team) readyNodes() []corev1.Node {
	return slices.DeleteFunc(m.nodes(), func(node corev1.Node) bool { return len(node.Spec.Taints) > 0 })
}

// await returns the items once there are so many.
func await[T any](m *team, count int, what string, list func() []T) (items []T) {
	m.t.Helper()
	rig.Eventually(m.t, func() error {
		items = list()
		if len(items) != count {
			return fmt.Errorf("%s has %d %s, and should have %d", m.name, len(items), what, count)
		}
		return nil
	})
	return items
}

func (m *team) awaitCause(job, pattern string) {
	m.t.Helper()
	rig.Eventually(m.t, func() error {
		answer, _ := m.Muster(m.t.Context(), "why", "-n", m.name, job)
		if !regexp.MustCompile(pattern).MatchString(answer) {
			return fmt.Errorf("nothing matches %q in:\n%s", pattern, answer)
		}
		return nil
	})
}

// awaitSweep returns when Karpenter has removed an empty node that is younger than all of the team's.
func (m *team) awaitSweep() {
	m.t.Helper()
	canary := m.newTeam(m.t, m.name+"-canary")
	canary.create("{apiVersion: v1, kind: Pod, metadata: {name: canary, namespace: TEAM}, spec: " + podSpec(1) + "}")
	await(canary, 1, "running pods", canary.running)
	canary.finish(1)
}

// finish ends the team's pods and sees its nodes go. It must have bought so many in all.
func (m *team) finish(bought int) {
	m.t.Helper()
	m.kubelets.order(m.name, orders{podsSucceed: true})
	await(m, 0, "nodes", m.nodes)
	await(m, 0, "placeholders", m.placeholders)
	if got := m.boughtFor(m.name); got != bought {
		m.t.Errorf("%s has bought %d nodes, and needed %d", m.name, got, bought)
	}
}
