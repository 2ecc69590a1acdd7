# Work of every kind that never ends.
apiVersion: v1
kind: List
items:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: lasting}
    spec:
      template: &forever
        metadata: {labels: {app: store}, annotations: {muster.dev/simulate-duration: forever}}
        spec: {restartPolicy: Never, nodeName: node-1, containers: [{name: main, image: none}]}
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: lasting}
    spec: {plugins: {svc: []}, tasks: [{name: worker, replicas: 2, template: *forever}]}
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: quorum}
    spec:
      selector: {matchLabels: {app: quorum}}
      template: {metadata: {labels: {app: quorum}}, spec: {containers: [{name: main, image: none}]}}
  - apiVersion: muster.dev/v1alpha1
    kind: PodGuard
    metadata: {name: quorum}
    spec: {selector: {matchLabels: {app: quorum}}, nodeSelector: {}, probe: {tcpSocket: {port: 80}}}
  # Another controller's gate holds this gang, so its pods keep Muster's gate too.
  - {apiVersion: v1, kind: Namespace, metadata: {name: tight}}
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: half, namespace: tight}
    spec:
      tasks:
        - name: worker
          replicas: 2
          template: {spec: {schedulingGates: [{name: example.com/hold}], containers: [{name: main, image: none}]}}
  # This quota keeps a gang waiting.
  - {apiVersion: v1, kind: Namespace, metadata: {name: full}}
  - {apiVersion: v1, kind: ResourceQuota, metadata: {name: one, namespace: full}, spec: {hard: {pods: 1}}}
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: waiting, namespace: full}
    spec: {tasks: [{name: worker, replicas: 2, template: *forever}]}
