# A made-up day on four nodes of 8 GPUs, cut down from what this prints:
#   kubectl get nodes,queues,priorityclasses,jobs,vcjob -A -o yaml
# Replay it with: muster plan --replay examples/plan/monday.yaml
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: {name: gpu-1}
    status: {allocatable: {cpu: 64, nvidia.com/gpu: 8}}
  - apiVersion: v1
    kind: Node
    metadata: {name: gpu-2}
    status: {allocatable: {cpu: 64, nvidia.com/gpu: 8}}
  - apiVersion: v1
    kind: Node
    metadata: {name: gpu-3}
    status: {allocatable: {cpu: 64, nvidia.com/gpu: 8}}
  - apiVersion: v1
    kind: Node
    metadata: {name: gpu-4}
    status: {allocatable: {cpu: 64, nvidia.com/gpu: 8}}
  - apiVersion: scheduling.volcano.sh/v1beta1
    kind: Queue
    metadata: {name: speech}
  - apiVersion: scheduling.volcano.sh/v1beta1
    kind: Queue
    metadata: {name: vision}
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: sweep-1, namespace: vision, creationTimestamp: "2026-03-02T08:00:00Z"}
    spec:
      queue: vision
      tasks:
        - name: worker
          replicas: 2
          template: &node-of-gpus
            spec:
              restartPolicy: Never
              containers: [{name: main, image: example.com/train, resources: {limits: {cpu: 32, nvidia.com/gpu: 8}}}]
    status:
      conditions: [{status: Running, lastTransitionTime: "2026-03-02T08:00:00Z"}]
      state: {phase: Completed, lastTransitionTime: "2026-03-02T14:00:00Z"}
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: sweep-2, namespace: vision, creationTimestamp: "2026-03-02T08:30:00Z"}
    spec:
      queue: vision
      tasks: [{name: worker, replicas: 2, template: *node-of-gpus}]
    status:
      conditions: [{status: Running, lastTransitionTime: "2026-03-02T08:30:00Z"}]
      state: {phase: Completed, lastTransitionTime: "2026-03-02T13:30:00Z"}
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: transcribe, namespace: speech, creationTimestamp: "2026-03-02T09:00:00Z"}
    spec:
      queue: speech
      tasks: [{name: worker, replicas: 2, template: *node-of-gpus}]
    status:
      conditions: [{status: Running, lastTransitionTime: "2026-03-02T13:30:00Z"}]
      state: {phase: Completed, lastTransitionTime: "2026-03-02T14:30:00Z"}
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: align, namespace: speech, creationTimestamp: "2026-03-02T10:30:00Z"}
    spec:
      queue: speech
      tasks: [{name: worker, replicas: 1, template: *node-of-gpus}]
    status:
      conditions: [{status: Running, lastTransitionTime: "2026-03-02T14:00:00Z"}]
      state: {phase: Failed, lastTransitionTime: "2026-03-02T14:30:00Z"}
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: sweep-3, namespace: vision, creationTimestamp: "2026-03-02T11:00:00Z"}
    spec:
      queue: vision
      tasks: [{name: worker, replicas: 1, template: *node-of-gpus}]
    status:
      conditions: [{status: Running, lastTransitionTime: "2026-03-02T14:00:00Z"}]
      state: {phase: Completed, lastTransitionTime: "2026-03-02T17:00:00Z"}
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: finetune, namespace: speech, creationTimestamp: "2026-03-02T13:00:00Z"}
    spec:
      queue: speech
      tasks: [{name: worker, replicas: 2, template: *node-of-gpus}]
    status:
      conditions: [{status: Running, lastTransitionTime: "2026-03-02T14:30:00Z"}]
      state: {phase: Completed, lastTransitionTime: "2026-03-02T16:30:00Z"}
