apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: muster-metrics, namespace: muster-system}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: muster-controller}
  endpoints:
    - {port: metrics}
