# Three pods that start together or not at all.
apiVersion: batch/v1
kind: Job
metadata:
  name: ranks
  labels: {muster.dev/queue: default}   # makes its pods a gang
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: busybox, command: [sh, -c, "echo I am rank $JOB_COMPLETION_INDEX"]}]
