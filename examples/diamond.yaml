# A flow shaped like a diamond: train and index run side by side, after fetch and before report.
apiVersion: flow.volcano.sh/v1alpha1
kind: JobFlow
metadata:
  name: diamond
spec:
  flows:
    - name: fetch
    - name: train
      dependsOn: {targets: [fetch]}
      patch:
        jobSpec:
          tasks: [{name: work, replicas: 2}]
    - name: index
      dependsOn: {targets: [fetch]}
    - name: report
      dependsOn: {targets: [train, index]}
---
apiVersion: flow.volcano.sh/v1alpha1
kind: JobTemplate
metadata:
  name: fetch
spec:
  tasks:
    - name: work
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers: [{name: main, image: busybox, command: [echo, fetched the data]}]
---
apiVersion: flow.volcano.sh/v1alpha1
kind: JobTemplate
metadata:
  name: train
spec:
  tasks:
    - name: work
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers: [{name: main, image: busybox, command: [echo, trained a model]}]
---
apiVersion: flow.volcano.sh/v1alpha1
kind: JobTemplate
metadata:
  name: index
spec:
  tasks:
    - name: work
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers: [{name: main, image: busybox, command: [echo, built the index]}]
---
apiVersion: flow.volcano.sh/v1alpha1
kind: JobTemplate
metadata:
  name: report
spec:
  tasks:
    - name: work
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers: [{name: main, image: busybox, command: [echo, wrote the report]}]
