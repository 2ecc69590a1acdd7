# A head and three workers of 8 CPUs each, which start together and run until the cluster is deleted.
# It needs queue.yaml, and KubeRay with --batch-scheduler=volcano.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: tune
  labels:
    volcano.sh/queue-name: research
spec:
  headGroupSpec:
    template: &pod
      spec:
        containers:
          - name: ray
            image: rayproject/ray
            resources:
              requests: {cpu: 8}
  workerGroupSpecs:
    - groupName: worker
      replicas: 3
      minReplicas: 3
      maxReplicas: 3
      template: *pod
