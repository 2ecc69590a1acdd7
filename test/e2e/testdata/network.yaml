# The Job tries addresses outside the cluster, so this is only for the network namespace that its test makes.
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  replicas: 2
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
        - name: main
          image: example.test/tools:1
          command: [socket, serve, ":8080", ":8081"]
          ports: [{name: http, containerPort: 8080}]
          readinessProbe: {tcpSocket: {port: http}, periodSeconds: 1}
---
apiVersion: v1
kind: Pod
metadata: {name: unready, labels: {app: api}}
spec:
  readinessGates: [{conditionType: example.test/never}]
  containers:
    - {name: main, image: example.test/tools:1, command: [socket, serve, ":8080", ":8081"], ports: [{name: http, containerPort: 8080}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  serviceName: db
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: db}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
  template:
    metadata: {labels: {app: db}}
    spec:
      containers:
        - name: main
          image: example.test/tools:1
          command: [sh, -ec, "echo > /data/file; exec socket echo :7"]
          volumeMounts: [{name: data, mountPath: /data}]
          readinessProbe: {tcpSocket: {port: 7}, periodSeconds: 1}
---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Service, metadata: {name: api}, spec: {selector: {app: api}, ports: [{name: a, port: 80, targetPort: http}, {name: deaf, port: 81}]}}
  - {apiVersion: v1, kind: Service, metadata: {name: sticky}, spec: {selector: {app: api}, sessionAffinity: ClientIP, ports: [{port: 80, targetPort: 8080}]}}
  - {apiVersion: v1, kind: Service, metadata: {name: empty}, spec: {selector: {app: none}, ports: [{port: 80}]}}
  - {apiVersion: v1, kind: Service, metadata: {name: db}, spec: {selector: {app: db}, clusterIP: None}}
  - {apiVersion: v1, kind: Service, metadata: {name: echo}, spec: {selector: {app: db}, ports: [{name: a, port: 700, targetPort: 7}, {name: b, port: 700, targetPort: 7, protocol: UDP}]}}
  - {apiVersion: v1, kind: Service, metadata: {name: alias}, spec: {type: ExternalName, externalName: api.default.svc.cluster.local}}
  - {apiVersion: v1, kind: Service, metadata: {name: bucket}, spec: {type: ExternalName, externalName: store.example.test}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: reader}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [""], resources: [pods], verbs: [list]}]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: reader}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
    subjects: [{kind: ServiceAccount, name: reader}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: check}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: reader
      volumes: [{name: vault, projected: {sources: [{serviceAccountToken: {path: token, audience: vault}}]}}]
      containers:
        - name: main
          image: example.test/tools:1
          volumeMounts: [{name: vault, mountPath: /vault}]
          env: [{name: API, value: "$(API_SERVICE_HOST):$(API_SERVICE_PORT)"}]
          command: [sh, -c]
          args:
            - |
              socket sample api:80 $API sticky:80 alias:80
              for flow in 'tcp echo:700' 'udp echo:700' 'tcp db-1.db:7' 'tcp store.example.test:7' 'udp store.example.test:7'; do
                socket bounce $flow && echo bounced: $flow
              done
              socket knock api:8080 api:81 empty:80 \
                127.0.0.1:8080 10.244.0.1:8080 10.96.0.1:8080 loopback.example.test:8080 169.254.7.7:8080 \
                198.51.100.7:8080 198.51.100.7:9 store.example.test:8080 missing.example.test:8080 listed:8080 bucket:8080
              socket download 198.51.100.7:8
              socket text store.example.test

              account=/var/run/secrets/kubernetes.io/serviceaccount
              named="--server https://kubernetes.default.svc --certificate-authority $account/ca.crt"
              echo by its variables: `kubectl auth can-i list pods`
              echo secrets: `kubectl auth can-i list secrets`
              echo by its name: `kubectl $named --token "$(cat $account/token)" auth whoami -o 'jsonpath={..username}'`
              echo with a token for others: `kubectl $named --token "$(cat /vault/token)" get --raw /api 2>&1`
