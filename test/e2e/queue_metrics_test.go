//go:build slow

package e2e

import (
	"fmt"
	"testing"
)

func TestMetricsShowSharesAndEvictions(t *testing.T) {
	t.Parallel()
	c := startInstallation(t)
	c.run("", "muster install --image "+testImage)
	leader := c.startReplica()
	const queue = "{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: %s}, spec: {%s}}"
	c.createWithKubectl(fmt.Sprintf(queue, "owner", "deserved: {cpu: 24}"))
	c.createWithKubectl(fmt.Sprintf(queue, "guest", "deserved: {cpu: 8}, capability: {cpu: 40}"))
	c.createWithKubectl(fmt.Sprintf(queue, "orphan", "parent: nowhere"))
	const job = `{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: %s}, spec: {queue: %[1]s,
		minAvailable: 1, tasks: [{replicas: %d, template: {
		metadata: {annotations: {muster.dev/simulate-duration: forever}},
		spec: {containers: [{name: main, image: none, resources: {requests: {cpu: 8}}}]}}}]}}`
	c.createWithKubectl(fmt.Sprintf(job, "guest", 4))
	c.await(leader.metrics, `^muster_queue_borrowed\{queue="guest",resource="cpu"\} 24$`)
	c.createWithKubectl(fmt.Sprintf(job, "owner", 1))
	c.await(
		leader.metrics,
		`^muster_queue_used\{queue="root",resource="cpu"\} 32$`,
		`^muster_queue_entitlement\{queue="owner",resource="cpu"\} 24$`,
		`^muster_queue_waiting\{queue="owner",resource="cpu"\} 8$`,
		`^muster_queue_limit\{queue="guest",resource="cpu"\} 40$`,
		`^muster_queue_problems\{queue="orphan"\} 1$`,
		`^muster_cluster_capacity\{resource="cpu"\} 32$`,
		`^muster_cluster_free\{resource="cpu"\} 0$`,
	)
	c.allowEvictions("reclaim")
	c.await(
		leader.metrics,
		`^muster_evictions_total\{cause="Reclaim",extent="part",queue="guest"\} 1$`,
		`^muster_queue_borrowed\{queue="guest",resource="cpu"\} 16$`,
		`^muster_queue_resource_seconds_total\{queue="owner",resource="cpu"\} [1-9]`,
	)
	c.wantNoMissingRight()
}
