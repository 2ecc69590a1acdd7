//go:build slow

package e2e

import "testing"

// No autoscaler runs, so the requests stand for as long as the test looks at them.
func TestPlaceholdersOnARealServer(t *testing.T) {
	t.Parallel()
	const setUp = `---
{apiVersion: v1, kind: Namespace, metadata: {name: strict, labels: {pod-security.kubernetes.io/enforce: restricted}}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: exact, namespace: strict}, spec: {hard: {limits.cpu: 40}}}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: heavy}, handler: heavy,
  overhead: {podFixed: {cpu: 1}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue,
  metadata: {name: burst, annotations: {muster.dev/autoscale: "true"}}, spec: {}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue,
  metadata: {name: hasty, annotations: {muster.dev/autoscale: "true", muster.dev/autoscale-deadline: 1s}}, spec: {}}`
	job := func(name, queue, cpus string) string {
		return `---
{apiVersion: batch/v1, kind: Job, metadata: {name: ` + name + `, labels: {muster.dev/queue: ` + queue + `}},
  spec: {parallelism: 2, template: {
    metadata: {labels: {app: train}, annotations: {muster.dev/simulate-duration: forever}},
    spec: {restartPolicy: Never, runtimeClassName: heavy,
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}},
      affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
        {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: train}},
          matchLabelKeys: [job-name]}]}},
      containers: [{name: main, image: none, resources: {limits: {cpu: ` + cpus + `}},
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}}}`
	}
	const placeholders = "kubectl get pods -A -l muster.dev/placeholder "
	c := startInstallation(t)
	c.run("", "muster install --image "+testImage)
	controller := c.startReplica()
	c.until(setUp, "kubectl apply -f -")
	c.until(job("train", "burst", "19"), "muster submit -n strict -")
	c.until("", placeholders+"-o jsonpath={..conditions[*].reason}", "^Unschedulable Unschedulable$")
	c.run("", placeholders+"-o jsonpath={..containers[*].resources.requests.cpu}", "^20 20$")
	c.run("", "kubectl get pods -n strict -l app=train", "No resources found")
	c.until(
		"",
		"muster why -n strict train",
		`waits for nodes for 2 pods; none has come`,
		`withdraws the request in 1\dm`,
	)
	c.run("", "muster plan", `job/train .*needs nodes that an autoscaler has yet to add`)
	c.await(controller.metrics, `^muster_queue_placeholders\{queue="burst"\} 2$`)

	c.run(job("late", "hasty", "100"), "muster submit -")
	c.await(controller.metrics, `^muster_node_requests_withdrawn_total\{queue="hasty"\} 1$`)
	c.run("", "muster doctor", `^autoscaling +warning +gangs of the queue burst ask for nodes, and neither`,
		`the gang default/late-\S+ did not get the nodes that it asked for`)

	// The quota has room for the placeholders or for the pods, and not for both.
	for _, node := range []string{"node-1", "node-2"} {
		c.run("", "kubectl patch node "+node+` --subresource status -p {"status":{"allocatable":{"cpu":"20"}}}`)
	}
	c.until("", "kubectl get pods -n strict -o jsonpath={..phase}", "^Running Running$")
	c.wantNoMissingRight()

	c.run(job("left", "burst", "100"), "muster submit -")
	c.until("", placeholders+"-o jsonpath={..conditions[*].reason}", "^Unschedulable Unschedulable$")
	controller.Terminate()
	c.run("", "muster uninstall --yes")
	c.run("", placeholders, "No resources found")
}

func TestAGangSaysThatItsCRDIsTooOldToAskForNodes(t *testing.T) {
	t.Parallel()
	c := startInstallation(t)
	c.run("", "muster install --image "+testImage)
	const field = "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/nodeRequest"
	c.run("", `kubectl patch crd gangs.muster.dev --type json -p [{"op":"remove","path":"`+field+`"}]`)
	c.startReplica()
	c.createWithKubectl(`{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue,
		metadata: {name: burst, annotations: {muster.dev/autoscale: "true"}}, spec: {}}`)
	c.createWithKubectl(`{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: large},
		spec: {queue: burst, tasks: [{replicas: 1, template: {
		spec: {containers: [{name: main, image: none, resources: {requests: {cpu: 100}}}]}}}]}}`)
	c.until("", "muster why large", "the cluster's CRD of gangs is too old to ask for nodes")
	c.run("", "kubectl get pods", "No resources found")
}
