# A Volcano CronJob. muster run makes its job once, now. Applied with kubectl, it keeps to the schedule.
apiVersion: batch.volcano.sh/v1alpha1
kind: CronJob
metadata:
  name: nightly
spec:
  schedule: "30 2 * * *"
  timeZone: Europe/Paris
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 86400
  jobTemplate:
    spec:
      plugins: {env: []}
      tasks:
        - name: shard
          replicas: 2
          template:
            spec:
              restartPolicy: Never
              containers:
                - {name: main, image: busybox, command: [sh, -c, "echo compacted shard $VC_TASK_INDEX"]}
