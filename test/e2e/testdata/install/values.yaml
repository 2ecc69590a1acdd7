# The chart's values that "muster manifests" has no flag for.
image: {digest: "sha256:abababababababababababababababababababababababababababababababab", pullPolicy: Always}
imagePullSecrets: [{name: login}]
extraArgs: [-v=1]
replicas: 3
resources: {requests: {cpu: 2, memory: 3Gi}, limits: {memory: 4Gi}}
nodeSelector: {pool: workers}
tolerations: [{key: system, operator: Exists}]
affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1}]}}
priorityClassName: system-node-critical
podLabels: {team: batch}
podAnnotations: {note: "a: {{ b }}"}
monitoring:
  serviceMonitor: {enabled: true, labels: {release: a}, interval: 15s}
  alerts: {enabled: true, labels: {release: b}}
  dashboard: {enabled: true, labels: {release: c}, annotations: {grafana_folder: Batch}}
