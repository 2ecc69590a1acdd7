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
