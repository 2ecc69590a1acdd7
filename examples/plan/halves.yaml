# Each team deserves half of the GPUs, and speech may take its half back from vision.
# See what that would have done: muster plan --replay examples/plan/monday.yaml examples/plan/halves.yaml
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: speech}
spec:
  deserved: {nvidia.com/gpu: 16}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: vision
  annotations: {muster.dev/evict: reclaim}
spec:
  deserved: {nvidia.com/gpu: 16}
