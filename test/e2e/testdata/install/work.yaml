# A job of every kind, which between them need all of the controller's rights. ROUND makes the names unique.
apiVersion: batch/v1
kind: Job
metadata: {name: plain-ROUND}
spec:
  completions: 12
  parallelism: 2
  completionMode: Indexed
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: none}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: queued-ROUND, labels: {muster.dev/queue: default}}
spec:
  completions: 8
  parallelism: 2
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: none}]}}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: gang-ROUND}
spec:
  plugins: {ssh: [], svc: []}
  policies: [{event: PodFailed, action: RestartJob}]
  volumes: [{mountPath: /data, volumeClaim: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}]
  tasks:
    - name: worker
      replicas: 2
      template:
        metadata: {annotations: {muster.dev/simulate-duration: 1s, muster.dev/simulate-exit-codes: "0;1=1,0"}}
        spec: {restartPolicy: Never, containers: [{name: main, image: none}]}
---
apiVersion: e2etest.grpc.io/v1
kind: LoadTest
metadata: {name: test-ROUND}
spec:
  driver: {language: go, pool: workers, run: []}
  servers: [{language: go, pool: workers, run: []}]
  scenariosJSON: '{"scenarios": {"server_config": {}}}'
  timeoutSeconds: 600
  ttlSeconds: 600
