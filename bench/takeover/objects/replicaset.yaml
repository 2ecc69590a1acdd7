metadata:
  name: __name__
  annotations: {deployment.kubernetes.io/desired-replicas: "8", deployment.kubernetes.io/revision: "12"}
spec:
  replicas: 8
  selector: {matchLabels: {app.kubernetes.io/instance: __name__}}
  template:
    metadata:
      labels:
        app.kubernetes.io/component: server
        app.kubernetes.io/instance: __name__
        app.kubernetes.io/managed-by: Helm
        app.kubernetes.io/name: service
        app.kubernetes.io/version: 4.12.1
        pod-template-hash: 7d9c6b5f48
      annotations:
        checksum/config: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08
        kubectl.kubernetes.io/default-container: server
        prometheus.io/port: "9090"
        prometheus.io/scrape: "true"
    spec:
      nodeSelector: {kubernetes.io/os: linux}
      securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: server
          image: example.com/platform/service:4.12.1
          args: [--config=/etc/service/config.yaml, --listen=:8080, --metrics=:9090, --log-format=json]
          ports: [{name: http, containerPort: 8080}, {name: metrics, containerPort: 9090}]
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: DATABASE_PASSWORD, valueFrom: {secretKeyRef: {name: database, key: password}}}
            - {name: DATABASE_HOST, value: database.platform.svc.cluster.local}
            - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: collector.monitoring.svc.cluster.local:4317}
            - {name: OTEL_SERVICE_NAME, value: __name__}
          resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 2Gi}}
          readinessProbe: {httpGet: {port: http, path: /readyz}}
          livenessProbe: {httpGet: {port: http, path: /healthz}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: config, mountPath: /etc/service}, {name: scratch, mountPath: /tmp}]
        - name: proxy
          image: example.com/platform/proxy:1.31.0
          args: [--upstream=127.0.0.1:8080, --listen=:8443]
          ports: [{name: https, containerPort: 8443}]
          resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 256Mi}}
          readinessProbe: {tcpSocket: {port: https}}
      volumes: [{name: config, configMap: {name: service}}, {name: scratch, emptyDir: {}}]
