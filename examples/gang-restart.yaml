# A gang of three. On the first run worker 1 fails, so all three are stopped and start again together.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: train
spec:
  plugins:
    pytorch: []
  policies:
    - event: PodFailed
      action: RestartJob
  tasks:
    - name: master
      replicas: 1
      template: &template
        spec:
          restartPolicy: Never
          containers:
            - name: train
              image: busybox
              env:
                - name: RETRIES
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.annotations['volcano.sh/job-retry-count']
              command: [sh, -c]
              args:
                - |
                  trap 'echo "stopped"; exit 143' TERM
                  echo "run $((RETRIES + 1)): rank $RANK of $WORLD_SIZE, master at $MASTER_ADDR"
                  sleep 1 & wait
                  if [ "$RETRIES" = 0 ]; then
                    [ "$RANK" = 2 ] && { echo "lost my GPU" >&2; exit 1; }
                    sleep 600 & wait
                  fi
                  echo "done"
    - name: worker
      replicas: 2
      template: *template
