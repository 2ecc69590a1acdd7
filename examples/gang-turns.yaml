# Each gang needs three of the local cluster's four nodes, so one starts when the other has ended.
# One is a Volcano Job. The other is a batch/v1 Job, which a label puts in the same queue.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: vision
spec:
  tasks:
    - name: worker
      replicas: 3
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: work
              image: busybox
              command: [sh, -c, "echo start; sleep 2; echo end"]
              resources:
                requests: {cpu: 8}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: speech
  labels:
    muster.dev/queue: default
spec:
  parallelism: 3
  completions: 3
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: work
          image: busybox
          command: [sh, -c, "echo start; sleep 2; echo end"]
          resources:
            requests: {cpu: 8}
