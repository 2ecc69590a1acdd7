# Twenty shards, ten at a time. Each must run once, which makes it a test for --faults.
apiVersion: batch/v1
kind: Job
metadata:
  name: shards
spec:
  completionMode: Indexed
  completions: 20
  parallelism: 10
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: shard
          image: busybox
          command: [sh, -c, 'echo "charging the customers of shard $JOB_COMPLETION_INDEX"; sleep 1']
