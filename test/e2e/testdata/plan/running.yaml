# These fill the four nodes. The borrower runs until it is stopped, and its next round ends at once.
apiVersion: v1
kind: List
items:
  - apiVersion: scheduling.volcano.sh/v1beta1
    kind: Queue
    metadata: {name: owners}
    spec: {deserved: {cpu: 16}, priority: 1}
  - apiVersion: scheduling.volcano.sh/v1beta1
    kind: Queue
    metadata: {name: guests}
    spec: {deserved: {cpu: 8}}
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: keeper, labels: {muster.dev/queue: default}}
    spec:
      template:
        metadata: {annotations: {muster.dev/simulate-duration: forever}}
        spec:
          restartPolicy: Never
          nodeSelector: {kubernetes.io/hostname: node-1}
          containers: &node [{name: main, image: none, resources: {requests: {cpu: 8}}}]
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: lodger}
    spec:
      queue: guests
      tasks:
        - name: worker
          replicas: 1
          template:
            metadata: {annotations: {muster.dev/simulate-duration: forever}}
            spec: {restartPolicy: Never, nodeSelector: {kubernetes.io/hostname: node-2}, containers: *node}
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: borrower}
    spec:
      queue: guests
      tasks:
        - name: worker
          replicas: 2
          template:
            metadata: {annotations: {muster.dev/simulate-duration: "forever,100ms"}}
            spec:
              restartPolicy: Never
              containers: *node
              affinity:
                nodeAffinity:
                  requiredDuringSchedulingIgnoredDuringExecution:
                    nodeSelectorTerms:
                      - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-3, node-4]}]
