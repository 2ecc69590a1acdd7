apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: muster-handover
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [batch], apiVersions: [v1], resources: [jobs], operations: [CREATE]}
  matchConditions:
    - {name: unclaimed, expression: "!has(object.spec.managedBy)"}
  reinvocationPolicy: Never
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: '[JSONPatch{op: "add", path: "/spec/managedBy", value: "muster.dev/job-controller"}]'
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: muster-handover
spec:
  policyName: muster-handover
  matchResources:
    namespaceSelector:
      matchLabels: {muster.dev/manage: "true"}
