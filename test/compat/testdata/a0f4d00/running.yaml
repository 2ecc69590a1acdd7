# Pods run for ever, unless an annotation says otherwise.
apiVersion: batch/v1
kind: Job
metadata: {name: plain}
spec:
  completions: 3
  parallelism: 2
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: none}]}}
---
# Index 0 has succeeded, index 1 is on its last try, index 2 runs, and index 3 has not started.
apiVersion: batch/v1
kind: Job
metadata: {name: indexed}
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 2
  backoffLimitPerIndex: 1
  template:
    metadata:
      annotations: {muster.dev/simulate-duration: "forever;0=0s;1=0s,forever", muster.dev/simulate-exit-codes: "0;1=1"}
    spec: {restartPolicy: Never, containers: [{name: main, image: none}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: queued, labels: {muster.dev/queue: default}}
spec:
  completions: 3
  parallelism: 2
  template:
    spec:
      restartPolicy: Never
      nodeSelector: {pool: batch}
      containers: [{name: main, image: none, resources: {requests: {cpu: 1}}}]
---
# It has restarted once. In its second round, w-0 has succeeded.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: train}
spec:
  plugins: {svc: []}
  policies: [{event: PodFailed, action: RestartJob}]
  tasks:
    - name: w
      replicas: 3
      template:
        metadata:
          annotations:
            muster.dev/simulate-duration: "forever;0=forever,0s;1=1s,forever"
            muster.dev/simulate-exit-codes: "0;1=1"
        spec:
          restartPolicy: Never
          nodeSelector: {pool: batch}
          containers: [{name: main, image: none, resources: {requests: {cpu: 1}}}]
---
apiVersion: e2etest.grpc.io/v1
kind: LoadTest
metadata: {name: bench}
spec:
  driver: {language: go, pool: bench, run: []}
  servers: [{language: go, pool: bench, run: []}]
  scenariosJSON: '{"scenarios": {"server_config": {}}}'
  timeoutSeconds: 3600
  ttlSeconds: 86400
---
apiVersion: v1
kind: Pod
metadata: {name: operand-node-1, labels: {app: operand}}
spec: {nodeName: node-1, containers: [{name: main, image: none}]}
---
apiVersion: v1
kind: Pod
metadata: {name: operand-node-2, labels: {app: operand}}
spec: {nodeName: node-2, containers: [{name: main, image: none}]}
---
apiVersion: muster.dev/v1alpha1
kind: PodGuard
metadata: {name: store}
spec: {selector: {matchLabels: {app: operand}}, nodeSelector: {pool: batch}, probe: {tcpSocket: {port: 80}}}
