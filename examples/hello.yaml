# One pod that takes its greeting from a ConfigMap.
apiVersion: v1
kind: ConfigMap
metadata:
  name: greeting
data:
  GREETING: Hello
---
apiVersion: batch/v1
kind: Job
metadata:
  name: hello
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: hello
          image: busybox
          envFrom:
            - configMapRef:
                name: greeting
          command: [echo, "$(GREETING) from Muster"]
