# Three teams share the local cluster's 32 CPUs: muster run --simulate examples/three-teams.yaml
# docs/sharing.md tells what happens.
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: research
  annotations: {muster.dev/evict: reclaim}
spec:
  deserved: {cpu: 24}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: vision}
spec:
  parent: research
  deserved: {cpu: 8}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: speech}
spec:
  parent: research
  deserved: {cpu: 16}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: analytics
  annotations: {muster.dev/evict: preempt}
spec:
  deserved: {cpu: 8}
  capability: {cpu: 8}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent}
value: 1000
---
# Analytics fills its own queue. A simulated job that was evicted finishes quickly, as if from a checkpoint.
apiVersion: batch/v1
kind: Job
metadata:
  name: backfill
  labels: {muster.dev/queue: analytics}
spec:
  template:
    metadata:
      annotations: {muster.dev/simulate-duration: "1h,2s"}
    spec:
      restartPolicy: Never
      containers:
        - name: work
          image: busybox
          command: [sleep, "5"]
          resources:
            requests: {cpu: 8}
---
# Lending: vision deserves one node, and borrows the two that speech leaves idle.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: sweep
  annotations: {muster.dev/submit-after: backfill}
spec:
  queue: vision
  tasks:
    - name: worker
      replicas: 3
      template:
        metadata:
          annotations: {muster.dev/simulate-duration: "1h,2s"}
        spec:
          restartPolicy: Never
          containers:
            - name: work
              image: busybox
              command: [sleep, "5"]
              resources:
                requests: {cpu: 8}
---
# Reclaim: speech wants its two nodes back, so the sweep is evicted, and queues again.
apiVersion: batch/v1
kind: Job
metadata:
  name: transcribe
  labels: {muster.dev/queue: speech}
  annotations: {muster.dev/submit-after: sweep}
spec:
  parallelism: 2
  completions: 2
  template:
    metadata:
      annotations: {muster.dev/simulate-duration: 4s}
    spec:
      restartPolicy: Never
      containers:
        - name: work
          image: busybox
          command: [sleep, "4"]
          resources:
            requests: {cpu: 8}
---
# Preemption: analytics is at its limit, so its urgent job evicts its own backfill.
apiVersion: batch/v1
kind: Job
metadata:
  name: report
  labels: {muster.dev/queue: analytics}
  annotations: {muster.dev/submit-after: transcribe}
spec:
  template:
    metadata:
      annotations: {muster.dev/simulate-duration: 2s}
    spec:
      priorityClassName: urgent
      restartPolicy: Never
      containers:
        - name: work
          image: busybox
          command: [sleep, "2"]
          resources:
            requests: {cpu: 8}
