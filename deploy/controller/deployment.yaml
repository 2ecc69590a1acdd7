apiVersion: v1
kind: ConfigMap
metadata: {name: muster-loadtest-defaults, namespace: muster-system}
data:
  defaults.yaml: "{}"
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: muster-controller, namespace: muster-system}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: muster-controller}
  template:
    metadata:
      labels: {app.kubernetes.io/name: muster-controller}
    spec:
      serviceAccountName: muster-controller
      priorityClassName: system-cluster-critical
      nodeSelector: {kubernetes.io/os: linux}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: muster-controller}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          # This is no valid reference, so nothing is pulled until the image is set.
          image: MUSTER_IMAGE
          args:
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            - --defaults-file=/etc/muster/defaults.yaml
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          # On a starved node, a replica can take minutes to open its port.
          startupProbe:
            httpGet: {port: health, path: /healthz}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            httpGet: {port: health, path: /healthz}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {port: health, path: /readyz}
            timeoutSeconds: 5
          # With this, "muster install --wait" can say why a replica exited.
          terminationMessagePolicy: FallbackToLogsOnError
          # The request covers the leader's peak with 5,000 nodes and 50,000 pods. No one limit suits all clusters.
          resources:
            requests: {cpu: 100m, memory: 1536Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: defaults, mountPath: /etc/muster, readOnly: true}
      volumes:
        - name: defaults
          configMap: {name: muster-loadtest-defaults}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: muster-controller, namespace: muster-system}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: muster-controller}
