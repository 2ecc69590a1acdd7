# Three searchers race. The first success completes the Job, and the others are stopped.
apiVersion: batch/v1
kind: Job
metadata:
  name: first-to-finish
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  successPolicy:
    rules:
      - succeededCount: 1
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: search
          image: busybox
          command: [sh, -c]
          args:
            - |
              trap 'echo "stopped"; exit 143' TERM
              sleep $((1 + JOB_COMPLETION_INDEX * 30)) & wait
              echo "found it"
