apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 2
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - name: api
          image: python:3.13-slim
          command: [python3, -m, http.server, "8080", --directory, /srv/catalogue]
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            tcpSocket: {port: http}
            periodSeconds: 1
          volumeMounts:
            - {name: catalogue, mountPath: /srv/catalogue}
      volumes:
        - name: catalogue
          configMap: {name: catalogue}
