# Two gangs that take turns on the GPUs of two nodes, which a driver has published for dynamic resource allocation:
#   muster run --simulate examples/devices.yaml
# On a real cluster the driver makes the DeviceClass and the ResourceSlices, and a user writes only the rest.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: gpu.example.com
spec:
  extendedResourceName: example.com/gpu
  selectors:
    - cel: {expression: device.driver == "gpu.example.com"}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: node-3-gpus
spec:
  driver: gpu.example.com
  nodeName: node-3
  pool: {name: node-3, generation: 1, resourceSliceCount: 1}
  devices:
    - {name: gpu-0, capacity: {memory: {value: 24Gi}}}
    - {name: gpu-1, capacity: {memory: {value: 24Gi}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: node-4-gpus
spec:
  driver: gpu.example.com
  nodeName: node-4
  pool: {name: node-4, generation: 1, resourceSliceCount: 1}
  devices:
    - {name: gpu-0, capacity: {memory: {value: 80Gi}}}
    - {name: gpu-1, capacity: {memory: {value: 80Gi}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: large-gpu
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly:
            deviceClassName: gpu.example.com
            selectors:
              - cel: {expression: 'device.capacity["gpu.example.com"].memory.isGreaterThan(quantity("40Gi"))'}
---
# Each pod claims a large GPU, so both go to node-4.
apiVersion: batch/v1
kind: Job
metadata:
  name: finetune
  labels:
    muster.dev/queue: default
spec:
  parallelism: 2
  template:
    spec:
      restartPolicy: Never
      resourceClaims:
        - {name: gpu, resourceClaimTemplateName: large-gpu}
      containers:
        - name: train
          image: busybox
          command: [sleep, "2"]
          resources:
            claims: [{name: gpu}]
---
# This one asks as it would ask a device plugin. It needs all four GPUs, so the two jobs never run together.
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
  labels:
    muster.dev/queue: default
spec:
  parallelism: 4
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: train
          image: busybox
          command: [sleep, "2"]
          resources:
            limits: {example.com/gpu: 1}
