metadata: {name: __name__}
spec:
  plugins: {env: [], svc: []}
  tasks:
    - name: worker
      replicas: 8
      template:
        metadata:
          labels: {app.kubernetes.io/name: training, team: research}
        spec:
          restartPolicy: Never
          nodeSelector: {cloud.example.com/node-pool: training}
          tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
          containers:
            - name: main
              image: example.com/research/trainer:2026.11.3
              command: [torchrun, --nnodes=8, --nproc-per-node=4, train.py, --config=/etc/trainer/run.yaml]
              env:
                - {name: NCCL_DEBUG, value: WARN}
                - {name: NCCL_SOCKET_IFNAME, value: eth0}
                - {name: CHECKPOINT_DIR, value: /checkpoints/__name__}
                - {name: TRACKER_TOKEN, valueFrom: {secretKeyRef: {name: tracker, key: token}}}
              resources: {requests: {cpu: 16, memory: 200Gi}, limits: {memory: 200Gi, nvidia.com/gpu: 4}}
              volumeMounts: [{name: config, mountPath: /etc/trainer}, {name: shm, mountPath: /dev/shm}]
          volumes: [{name: config, configMap: {name: trainer}}, {name: shm, emptyDir: {medium: Memory}}]
