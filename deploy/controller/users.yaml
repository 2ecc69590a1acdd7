apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-view
  labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [get, list, watch]}
  - {apiGroups: [bus.volcano.sh], resources: [commands], verbs: [get, list, watch]}
  - {apiGroups: [e2etest.grpc.io], resources: [loadtests], verbs: [get, list, watch]}
  - {apiGroups: [muster.dev], resources: [gangs, podguards], verbs: [get, list, watch]}
  - {apiGroups: [scheduling.volcano.sh], resources: [queues], verbs: [get, list, watch]}
  # They order a queue.
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list]}
---
# Users write no Gang, queue or status, so they cannot forge a placement.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-edit
  labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}
rules:
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [create, update, patch, delete, deletecollection]}
  - {apiGroups: [bus.volcano.sh], resources: [commands], verbs: [create, delete]}
  - {apiGroups: [e2etest.grpc.io], resources: [loadtests], verbs: [create, update, patch, delete, deletecollection]}
  - {apiGroups: [muster.dev], resources: [podguards], verbs: [create, update, patch, delete, deletecollection]}
---
# A Command in any namespace can open or close any queue.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: muster-queue-commands
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [bus.volcano.sh], apiVersions: ["*"], resources: [commands], operations: [CREATE, UPDATE]}
  matchConditions:
    - {name: for-a-queue, expression: "object.?target.?kind.orValue('') == 'Queue'"}
  validations:
    - expression: authorizer.group('scheduling.volcano.sh').resource('queues').name(object.target.name).check('update').allowed()
      message: a Command for a queue needs the right to update that queue
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: muster-queue-commands
spec:
  policyName: muster-queue-commands
  validationActions: [Deny]
