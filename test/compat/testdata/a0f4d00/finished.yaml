# These jobs end before the objects are recorded, so only the history has them.
apiVersion: batch/v1
kind: Job
metadata: {name: done}
spec:
  completions: 2
  template:
    metadata: {annotations: {muster.dev/simulate-duration: 0s}}
    spec: {restartPolicy: Never, containers: [{name: main, image: none}]}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: done-gang}
spec:
  tasks:
    - name: w
      replicas: 2
      template:
        metadata: {annotations: {muster.dev/simulate-duration: 0s}}
        spec: {restartPolicy: Never, containers: [{name: main, image: none}]}
---
apiVersion: e2etest.grpc.io/v1
kind: LoadTest
metadata: {name: timed-out}
spec:
  driver: {language: go, pool: bench, run: []}
  servers: [{language: go, pool: bench, run: []}]
  scenariosJSON: '{"scenarios": {"server_config": {}}}'
  timeoutSeconds: 5
  ttlSeconds: 86400
