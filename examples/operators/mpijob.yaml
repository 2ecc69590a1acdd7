# A launcher and three workers of 8 CPUs each, which start together.
# It needs queue.yaml, and the MPI Operator with --gang-scheduling=volcano.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: solve
spec:
  runPolicy:
    # Without this, the workers would keep their nodes after the launcher has finished.
    cleanPodPolicy: Running
    schedulingPolicy:
      queue: research
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          containers:
            - name: launcher
              image: mpioperator/openmpi
              command: [mpirun, --allow-run-as-root, hostname]
              resources:
                requests: {cpu: 8}
    Worker:
      replicas: 3
      template:
        spec:
          containers:
            - name: worker
              image: mpioperator/openmpi
              resources:
                requests: {cpu: 8}
