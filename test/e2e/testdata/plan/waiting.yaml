# The jobs of owners keep to their estimates.
apiVersion: v1
kind: List
items:
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: first}
    spec:
      queue: owners
      runningEstimate: 2s
      tasks:
        - name: worker
          replicas: 2
          template:
            metadata: {annotations: {muster.dev/simulate-duration: 2s}}
            spec: &node {restartPolicy: Never, containers: [{name: main, image: none, resources: {requests: {cpu: 8}}}]}
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: second}
    spec:
      queue: owners
      runningEstimate: 1s
      tasks:
        - name: worker
          replicas: 2
          template: {metadata: {annotations: {muster.dev/simulate-duration: 1s}}, spec: *node}
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: huge}
    spec:
      queue: guests
      tasks: [{name: worker, replicas: 7, template: {spec: *node}}]
