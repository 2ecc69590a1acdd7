apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: owner, namespace: default}
spec:
  queue: owners
  tasks:
    - name: worker
      replicas: 1
      template:
        metadata: {annotations: {muster.dev/simulate-duration: forever}}
        spec:
          restartPolicy: Never
          nodeSelector: {kubernetes.io/hostname: node-1}
          containers: [{name: main, image: none, resources: {requests: {cpu: 8}}}]
