# Six shards count the primes below 6000, three at a time. Shard 2 fails on its first
# attempt, so it is retried after the Job API's back-off of 10 seconds.
apiVersion: batch/v1
kind: Job
metadata:
  name: primes
spec:
  completionMode: Indexed
  completions: 6
  parallelism: 3
  backoffLimitPerIndex: 1
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: count
          image: busybox
          env:
            - name: FAILURES
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-index-failure-count']
          command: [sh, -c]
          args:
            - |
              if [ "$JOB_COMPLETION_INDEX" = 2 ] && [ "$FAILURES" = 0 ]; then
                echo "shard 2 lost its input" >&2
                exit 1
              fi
              first=$((JOB_COMPLETION_INDEX * 1000)) count=0
              n=$((first < 2 ? 2 : first))
              while [ $n -lt $((first + 1000)) ]; do
                d=2
                while [ $((d * d)) -le $n ] && [ $((n % d)) -ne 0 ]; do d=$((d + 1)); done
                [ $((d * d)) -gt $n ] && count=$((count + 1))
                n=$((n + 1))
              done
              echo "$count primes from $first to $((first + 999))"
