# A gang on a pool that scales from zero. It asks for the nodes of all its pods, and starts when the last has come.
#
#   muster run --autoscale 8 --node-resources nvidia.com/gpu=8 examples/autoscale.yaml
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: burst
  annotations:
    muster.dev/autoscale: "true"
spec:
  # The capability bounds what the queue's gangs can have bought.
  capability: {nvidia.com/gpu: 48}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  labels: {muster.dev/queue: burst}
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sh, -c, 'echo "on $NODE"']
          env:
            - name: NODE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          resources:
            limits: {nvidia.com/gpu: 8}
