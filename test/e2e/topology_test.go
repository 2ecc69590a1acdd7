//go:build slow

package e2e

import "testing"

func TestTheCommandsKnowDomains(t *testing.T) {
	t.Parallel()
	const hyperNodes = `---
{apiVersion: topology.volcano.sh/v1alpha1, kind: HyperNode, metadata: {name: left},
  spec: {tier: 1, members: [{type: Node, selector: {regexMatch: {pattern: "[12]$"}}}]}}
---
{apiVersion: topology.volcano.sh/v1alpha1, kind: HyperNode, metadata: {name: right},
  spec: {tier: 1, members: [{type: Node, selector: {regexMatch: {pattern: "[34$"}}}]}}`
	const repaired = `---
{apiVersion: topology.volcano.sh/v1alpha1, kind: HyperNode, metadata: {name: right},
  spec: {tier: 1, members: [{type: Node, selector: {regexMatch: {pattern: "[34]$"}}}]}}`
	job := func(name string) string {
		return `---
{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: ` + name + `},
  spec: {networkTopology: {highestTierAllowed: 1}, tasks: [{name: w, replicas: 2, template: {
    metadata: {annotations: {muster.dev/simulate-duration: forever}},
    spec: {containers: [{name: main, image: none, resources: {requests: {cpu: 8}}}]}}}]}}`
	}
	c := startInstallation(t)
	c.run("", "muster install --image "+testImage)
	controller := c.startReplica()
	c.until(hyperNodes, "kubectl apply -f -")
	c.run(job("first"), "muster submit -")
	c.until("", "muster why first", `^Placed in: left \(tier 1\)$`)
	c.run(job("second"), "muster submit -")
	const broken = `the HyperNode right is not used, because spec.members\[0\] has a bad pattern`
	c.until("", "muster why second", `needs 16 cpu in one HyperNode of tier 1; left has 0 free; `+broken)
	c.run("", "muster doctor", `^topology +warning +`+broken, `2 of 4 nodes, such as node-3, are in no HyperNode`)
	c.await(controller.metrics, `^muster_hypernodes_broken 1$`)
	c.run(repaired, "muster plan -", `vcjob/second .* starts now; in right \(tier 1\)`)
	c.run(repaired, "kubectl apply -f -")
	c.until("", "kubectl get gangs -o jsonpath={..domains[*].name}", "^left right$")
	c.wantNoMissingRight()
}
