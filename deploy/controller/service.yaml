# It has no address of its own, because each replica must be scraped: only the leader reports on jobs and queues.
apiVersion: v1
kind: Service
metadata:
  name: muster-metrics
  namespace: muster-system
  labels: {app.kubernetes.io/name: muster-controller}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: muster-controller}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
