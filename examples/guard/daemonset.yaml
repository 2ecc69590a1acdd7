# A storage daemon on every node, of which drains may take one at a time. docs/guards.md walks through it.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: store
spec:
  selector:
    matchLabels: {app: store}
  template:
    metadata:
      labels: {app: store}
    spec:
      containers:
        - name: store
          image: python:3
          command: [sh, -c, 'trap exit TERM; touch /data/healthy; python3 -m http.server --directory /data 80 & wait']
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, emptyDir: {}}]
---
apiVersion: muster.dev/v1alpha1
kind: PodGuard
metadata:
  name: store
spec:
  selector:
    matchLabels: {app: store}
  nodeSelector: {kubernetes.io/os: linux}
  probe:
    httpGet: {port: 80, path: /healthy}
    periodSeconds: 1
    failureThreshold: 2
