//go:build slow

package e2e

import (
	"fmt"
	"slices"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/client/install"
	"muster.dev/muster/internal/local/cluster"
)

const frozenGangs = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: freeze}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [muster.dev], apiVersions: ["*"], resources: [gangs, gangs/status], operations: [UPDATE]}
  validations: [{expression: "request.namespace != 'frozen'", message: gangs are frozen here}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: freeze}
spec: {policyName: freeze, validationActions: [Deny]}
`

func gangOnPool(namespace, name, pool string) string {
	const job = `{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {namespace: %s, name: %s},
		spec: {tasks: [{name: w, replicas: 2, template: {spec: {restartPolicy: Never, nodeSelector: {pool: %s},
		containers: [{name: main, image: none, resources: {requests: {cpu: 1}}}]}}}]}}`
	return fmt.Sprintf(job, namespace, name, pool)
}

// A new leader cannot fence a Gang that it may not update. That must hold up no gang but that one.
func TestAGangThatCannotBeUpdatedStopsNoOther(t *testing.T) {
	t.Parallel()
	c := startInstallation(t)
	check(t, c.InstallCRDs(t.Context()))
	check(t, c.createNamespace(t.Context(), "frozen"))
	controller := must(c.StartJobController(cluster.Muster, c.Kubeconfig()))(t)
	c.createWithKubectl(gangOnPool("frozen", "stuck", "later"))
	c.until("", "kubectl get gangs -n frozen", "Waiting")
	c.createWithKubectl(frozenGangs)
	c.until("", "kubectl annotate gangs --all -n frozen --dry-run=server probe=true", "gangs are frozen here")

	controller.Kill()
	must(c.StartJobController(cluster.Muster, c.Kubeconfig()))(t)
	c.createWithKubectl(gangOnPool("default", "before", "workers"))
	c.run("", "muster wait before --timeout 2m", "before: Completed")

	// Now there is room for the stuck job, and only the policy keeps it waiting.
	c.run("", "kubectl label node node-4 --overwrite pool=later")
	c.until("", "muster why -n frozen stuck", "gangs are frozen here")
	c.createWithKubectl(gangOnPool("default", "after", "workers"))
	c.run("", "muster wait after --timeout 2m", "after: Completed")

	c.run("", "kubectl delete validatingadmissionpolicybinding freeze")
	c.run("", "muster wait -n frozen stuck --timeout 2m", "stuck: Completed .*2/2 succeeded, 0 failed")
}

func TestAResourceThatCannotBeListedStopsOnlyItsReconcilers(t *testing.T) {
	t.Parallel()
	c := startInstallation(t)
	c.run("", "muster install --defaults-file testdata/install/defaults.yaml --image "+testImage)
	roles := c.client.RbacV1().ClusterRoles()
	role := getNamed(t, roles.Get, install.Name)
	role.Rules = withoutResource(role.Rules, "poddisruptionbudgets")
	must(roles.Update(t.Context(), role, metav1.UpdateOptions{}))(t)
	c.until("", "kubectl auth can-i list poddisruptionbudgets -A --as "+install.User, "^no")

	controller := c.startReplica()
	c.createWithKubectl(guardedStore)
	c.submitWork("blind")
	c.run("", "muster wait --all --timeout 2m")
	c.await(controller.log, `"level":"ERROR".*poddisruptionbudgets.* is forbidden`)
	c.await(controller.metrics, `^muster_watch_failing\{resource="poddisruptionbudgets.policy"\} 1$`)
	c.run("", "kubectl get pods -l muster.dev/guard", "No resources found")

	c.run("", "muster install")
	c.until("", "kubectl get podguard store -o jsonpath={.status.readyGuards}", "^4$")
	c.await(controller.metrics, `^muster_watch_failing\{resource="poddisruptionbudgets.policy"\} 0$`)
}

func withoutResource(rules []rbacv1.PolicyRule, resource string) []rbacv1.PolicyRule {
	for i := range rules {
		rules[i].Resources = slices.DeleteFunc(rules[i].Resources, func(name string) bool { return name == resource })
	}
	return slices.DeleteFunc(rules, func(rule rbacv1.PolicyRule) bool { return len(rule.Resources) == 0 })
}
