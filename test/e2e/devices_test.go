//go:build slow

package e2e

import "testing"

func TestTheCommandsKnowDevices(t *testing.T) {
	t.Parallel()
	const published = `---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu},
  spec: {extendedResourceName: example.com/gpu}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: whole}, spec: {driver: gpu.example.com,
  nodeName: node-4, pool: {name: node-4, resourceSliceCount: 1}, devices: [{name: g0}, {name: g1}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: half}, spec: {driver: gpu.example.com,
  nodeName: gone, pool: {name: gone, resourceSliceCount: 2}, devices: [{name: g0}]}}`
	const template = `---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: one},
  spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}}`
	job := func(name, podSpec string) string {
		return `---
{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: ` + name + `},
  spec: {tasks: [{name: w, replicas: 2, template: {
    metadata: {annotations: {muster.dev/simulate-duration: forever}}, spec: {` + podSpec + `}}}]}}`
	}
	claiming := job("claiming", `containers: [{name: main, image: none}],
      resourceClaims: [{name: gpu, resourceClaimTemplateName: one}]`)
	requesting := job("requesting", `containers: [{name: main, image: none,
      resources: {limits: {example.com/gpu: 1}}}]`)
	c := startInstallation(t)
	c.run("", "muster install --image "+testImage)
	c.startAudit()
	controller := c.startReplica()
	c.until(published, "kubectl apply -f -")
	c.refused(claiming, "muster submit -", `resourceClaims\[0\]: there is no ResourceClaimTemplate "one"`)
	c.until(claiming, "kubectl apply -f -")
	c.until("", "muster why claiming", `needs the ResourceClaimTemplate one, which does not exist`, `create or correct`)
	c.run(template, "muster plan -", `vcjob/claiming .* starts now`)
	c.run(template, "kubectl apply -f -")
	c.until("", "kubectl get pods -o jsonpath={.items[*].spec.nodeName}", "^node-4 node-4$")

	c.run(requesting, "muster submit -")
	c.until("", "muster why requesting", `needs 2 example.com/gpu; 0 are free`, `in its way is vcjob/claiming`)
	c.run("", "muster queues -o json", `"example.com/gpu": "2"`)
	c.await(
		controller.metrics,
		`^muster_cluster_capacity\{resource="example.com/gpu"\} 2$`,
		`^muster_queue_used\{queue="default",resource="example.com/gpu"\} 2$`,
		`^muster_queue_waiting\{queue="default",resource="example.com/gpu"\} 2$`,
	)
	plan := "muster plan --kubeconfig " + c.readerKubeconfig()
	c.run("", plan+" --add-nodes node-4=1", `vcjob/requesting +default +Waits +Starts`)
	c.run("", "muster doctor", `^devices +warning +the driver gpu.example.com has published 1 of the 2 ResourceSlices`)

	c.run("", "kubectl delete vcjob claiming")
	const nodesOfRequesting = "kubectl get pods -l volcano.sh/job-name=requesting -o jsonpath={.items[*].spec.nodeName}"
	c.until("", nodesOfRequesting, "^node-4 node-4$")
	c.wantNoMissingRight()
	c.wantCleanAudit()
}
