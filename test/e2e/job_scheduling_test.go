//go:build slow

package e2e

import "testing"

func TestSubmitWarnsOfAGangPolicyThatTheServerDrops(t *testing.T) {
	t.Parallel()
	c := &installation{
		t:         t,
		apiServer: startAPIServer(t, "--feature-gates=GenericWorkload=false,WorkloadWithJob=false"),
	}
	check(t, c.PrepareNamespace(t.Context(), "default"))
	const job = `{apiVersion: batch/v1, kind: Job, metadata: {name: a},
		spec: {scheduling: {schedulingPolicy: {gang: {}}},
		template: {spec: {restartPolicy: Never, containers: [{name: main, image: none}]}}}}`
	output, _ := c.try("---\n"+job, "muster submit -")
	check(t, matchAll(output, []string{`spec.scheduling: the API server drops this field`}))
}
