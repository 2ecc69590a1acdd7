apiVersion: batch/v1
kind: Job
metadata:
  name: check
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: check
          image: python:3.13-slim
          command: [python3, /checks/check.py, "http://api", /reports/report.txt]
          volumeMounts:
            - {name: checks, mountPath: /checks}
            - {name: reports, mountPath: /reports}
      volumes:
        - name: checks
          configMap: {name: checks}
        - name: reports
          persistentVolumeClaim: {claimName: reports}
