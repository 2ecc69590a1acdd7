# Two jobs that want their pods close, for three racks of two nodes:
#   muster run --pool gpu=6,nvidia.com/gpu=8 --rack-size 2 examples/racks.yaml
# The first asks as it would ask Kueue, for one rack. The second asks as it would ask Volcano, for a rack for each of
# its two partitions. Each pod prints its node, so neighbouring ranks can be seen to be neighbours.
apiVersion: batch/v1
kind: Job
metadata:
  name: finetune
  labels:
    muster.dev/queue: default
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  template:
    metadata:
      annotations:
        kueue.x-k8s.io/podset-required-topology: muster.dev/rack
    spec:
      restartPolicy: Never
      containers:
        - name: train
          image: busybox
          command: [sh, -c, 'echo "on $NODE"; sleep 2']
          env:
            - name: NODE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          resources:
            limits: {nvidia.com/gpu: 4}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: pretrain
spec:
  tasks:
    - name: worker
      replicas: 4
      partitionPolicy:
        totalPartitions: 2
        partitionSize: 2
        networkTopology: {mode: hard, highestTierAllowed: 1}
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: train
              image: busybox
              command: [sh, -c, 'echo "on $NODE"; sleep 2']
              env:
                - name: NODE
                  valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
              resources:
                limits: {nvidia.com/gpu: 8}
