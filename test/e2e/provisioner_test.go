//go:build slow

package e2e

import (
	"os"
	"testing"
)

const denyVolumes = `---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: no-volumes},
  spec: {validations: [{expression: "false", message: no volumes today}], matchConstraints: {resourceRules: [
    {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [persistentvolumes]}]}}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: no-volumes},
  spec: {policyName: no-volumes, validationActions: [Deny]}}`

func TestTheLocalProvisionerTriesAgainAfterAFailedWrite(t *testing.T) {
	t.Parallel()
	const volume = `---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: probe},
  spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /probe}}}`
	const claim = `---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	c := startInstallation(t)
	c.run(denyVolumes, "kubectl create -f -")
	c.await(func() string {
		output, _ := c.try(volume, "kubectl create --dry-run=server -f -")
		return output
	}, "no volumes today")
	c.run(claim, "kubectl create -f -")
	c.await(func() string { return string(must(os.ReadFile(c.Path("logs/node.log")))(t)) }, "no volumes today")
	c.run("", "kubectl delete validatingadmissionpolicybinding no-volumes")
	c.until("", "kubectl get pvc data", "Bound")
}
