# What all cases share. No class preempts, since the scheduler would make room in a way that Muster does not.
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata: {name: low}
  value: 1
  preemptionPolicy: Never
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata: {name: usual}
  value: 10
  preemptionPolicy: Never
  globalDefault: true
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata: {name: high}
  value: 100
  preemptionPolicy: Never
- {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: light}, handler: a, overhead: {podFixed: {cpu: 2}}}
- {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: heavy}, handler: a, overhead: {podFixed: {cpu: 4}}}
- apiVersion: node.k8s.io/v1
  kind: RuntimeClass
  metadata: {name: sandboxed}
  handler: a
  scheduling: {tolerations: [{key: sandbox, operator: Exists}]}
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata: {name: at-once}
  provisioner: disks.example.com
  allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [b]}]}]
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata: {name: anywhere}
  provisioner: disks.example.com
  volumeBindingMode: WaitForFirstConsumer
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata: {name: in-zone-b}
  provisioner: disks.example.com
  volumeBindingMode: WaitForFirstConsumer
  allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [b]}]}]
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata: {name: in-zone-z}
  provisioner: disks.example.com
  volumeBindingMode: WaitForFirstConsumer
  allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [z]}]}]
# Like a service mesh, this injects a container into the pods that ask for it by annotation.
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingAdmissionPolicy
  metadata: {name: sidecar}
  spec:
    matchConstraints:
      resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
    matchConditions:
      - {name: asked, expression: "has(object.metadata.annotations) && 'sidecar-cpu' in object.metadata.annotations"}
    reinvocationPolicy: Never
    mutations:
      - patchType: ApplyConfiguration
        applyConfiguration:
          expression: >
            Object{spec: Object.spec{initContainers: [Object.spec.initContainers{
              name: "proxy", image: "none", restartPolicy: "Always",
              resources: Object.spec.initContainers.resources{
                requests: {"cpu": object.metadata.annotations["sidecar-cpu"]}}}]}}
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingAdmissionPolicyBinding
  metadata: {name: sidecar}
  spec: {policyName: sidecar}
