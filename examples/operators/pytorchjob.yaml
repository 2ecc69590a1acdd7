# A master and three workers of 8 CPUs each, which start together.
# It needs queue.yaml, and the Training Operator with --gang-scheduler-name=volcano.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: train
spec:
  runPolicy:
    schedulingPolicy:
      queue: research
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template: &pod
        spec:
          containers:
            - name: pytorch
              image: pytorch/pytorch
              command:
                - python
                - -c
                - |
                  import torch.distributed as dist
                  dist.init_process_group("gloo")
                  print("rank", dist.get_rank(), "of", dist.get_world_size())
              resources:
                requests: {cpu: 8}
    Worker:
      replicas: 3
      template: *pod
