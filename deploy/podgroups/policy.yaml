apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: muster-podgroups
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  matchConditions:
    # A policy runs before the webhooks, and again after them only if it matched the first time. So it also matches a
    # pod that names a group, whose scheduler a webhook may be about to set. It leaves out those of Muster's own gangs.
    # A second run costs the API server as much as the first, so it is skipped for a marked pod that still has its gate.
    - name: may-be-for-volcano
      expression: |-
        object.spec.?schedulerName.orValue('') == 'volcano' || (
          has(object.metadata.annotations) &&
          ['scheduling.k8s.io/group-name', 'muster.dev/scheduler-name'].exists(k, k in object.metadata.annotations) &&
          !('muster.dev/seat' in object.metadata.annotations &&
            'muster.dev/tracking' in object.metadata.?finalizers.orValue([])) &&
          !(object.?status.?reason.orValue('') == 'GatedForMuster' &&
            object.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'muster.dev/gang')))
  reinvocationPolicy: IfNeeded
  variables:
    - name: annotations
      expression: object.metadata.?annotations.orValue({})
    - name: namesVolcano
      expression: object.spec.?schedulerName.orValue('') == 'volcano'
    # The copy of a pod that was taken is taken too. The API server allows no gate on a pod that names its node.
    - name: taken
      expression: |-
        object.spec.?nodeName.orValue('') == '' &&
        (variables.namesVolcano || variables.annotations[?'muster.dev/scheduler-name'].orValue('') == 'volcano')
    # A copy must not pass for the pod that has the seat.
    - name: removals
      expression: |-
        ['scheduler-name', 'seat', 'pinned-to', 'pinned-at', 'recalled', 'evicted-for', 'group-owner']
          .filter(name, ('muster.dev/' + name) in variables.annotations)
    # Nor must it wait for the implicit group of its original, which goes when that does.
    - name: namesImplicitGroup
      expression: |-
        'muster.dev/group-owner' in variables.annotations &&
        variables.annotations[?'scheduling.k8s.io/group-name'].orValue('') ==
          'podgroup-' + variables.annotations['muster.dev/group-owner']
    - name: gated
      expression: object.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'muster.dev/gang')
  mutations:
    # The pod's status.reason is the mark. The API server resets a new pod's status, so it is never stored or copied.
    - patchType: JSONPatch
      jsonPatch:
        expression: |-
          variables.removals.map(name, JSONPatch{op: 'remove', path: '/metadata/annotations/muster.dev~1' + name}) +
          (!variables.namesImplicitGroup ? [] :
            [JSONPatch{op: 'remove', path: '/metadata/annotations/scheduling.k8s.io~1group-name'}]) +
          (!variables.taken ? [] :
            (has(object.metadata.annotations) ? [] :
              [JSONPatch{op: 'add', path: '/metadata/annotations', value: {}}]) +
            [JSONPatch{op: 'add', path: '/metadata/annotations/muster.dev~1scheduler-name', value: 'volcano'}] +
            (!variables.namesVolcano ? [] :
              [JSONPatch{op: 'add', path: '/spec/schedulerName', value: 'default-scheduler'}]) +
            (!has(object.spec.schedulingGates) ?
              [JSONPatch{op: 'add', path: '/spec/schedulingGates', value: [{'name': 'muster.dev/gang'}]}] :
              variables.gated ? [] :
              [JSONPatch{op: 'add', path: '/spec/schedulingGates/-', value: {'name': 'muster.dev/gang'}}]) +
            [JSONPatch{op: 'add', path: '/status', value: {'reason': 'GatedForMuster'}}])
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: muster-podgroups
spec:
  policyName: muster-podgroups
