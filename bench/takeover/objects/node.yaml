metadata:
  name: __name__
  labels:
    beta.kubernetes.io/arch: amd64
    beta.kubernetes.io/instance-type: gpu-8x.48xlarge
    beta.kubernetes.io/os: linux
    cloud.example.com/boot-disk: balanced
    cloud.example.com/capacity-type: reserved
    cloud.example.com/container-runtime: containerd
    cloud.example.com/machine-family: gpu-8x
    cloud.example.com/node-pool: training
    cloud.example.com/os-image: linux-gpu-2026-11
    failure-domain.beta.kubernetes.io/region: region-1
    failure-domain.beta.kubernetes.io/zone: region-1a
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: __name__
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: gpu-8x.48xlarge
    nvidia.com/cuda.driver-version.full: 580.95.05
    nvidia.com/gpu.count: "8"
    nvidia.com/gpu.family: hopper
    nvidia.com/gpu.memory: "81559"
    nvidia.com/gpu.present: "true"
    nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3
    topology.disk.example.com/zone: region-1a
    topology.kubernetes.io/region: region-1
    topology.kubernetes.io/zone: region-1a
  annotations:
    csi.volume.kubernetes.io/nodeid: '{"disk.example.com":"zones/region-1a/instances/__name__"}'
    node.alpha.kubernetes.io/ttl: "300"
    volumes.kubernetes.io/controller-managed-attach-detach: "true"
spec:
  podCIDR: 10.64.0.0/24
  providerID: example://region-1a/__name__
status:
  capacity: {cpu: 192, memory: 2048Gi, ephemeral-storage: 3000Gi, hugepages-1Gi: 0, hugepages-2Mi: 0, nvidia.com/gpu: 8, pods: 110}
  allocatable: {cpu: 190, memory: 2000Gi, ephemeral-storage: 2700Gi, hugepages-1Gi: 0, hugepages-2Mi: 0, nvidia.com/gpu: 8, pods: 110}
  addresses: [{type: InternalIP, address: 192.0.2.1}, {type: Hostname, address: __name__}]
  conditions:
    - {type: NetworkUnavailable, status: "False", reason: RouteCreated, message: the node has a route}
    - {type: MemoryPressure, status: "False", reason: KubeletHasSufficientMemory, message: the node has enough memory}
    - {type: DiskPressure, status: "False", reason: KubeletHasNoDiskPressure, message: the node has enough disk space}
    - {type: PIDPressure, status: "False", reason: KubeletHasSufficientPID, message: the node has enough process IDs}
    - {type: Ready, status: "True", reason: KubeletReady, message: the kubelet reports that it is ready}
  daemonEndpoints: {kubeletEndpoint: {Port: 10250}}
  nodeInfo:
    architecture: amd64
    bootID: 6f1c2d3e-4a5b-4c6d-8e7f-901a2b3c4d5e
    containerRuntimeVersion: containerd://2.2.1
    kernelVersion: 6.12.55-generic
    kubeletVersion: v1.37.2
    machineID: 0a1b2c3d4e5f60718293a4b5c6d7e8f9
    operatingSystem: linux
    osImage: Debian GNU/Linux 13 (trixie)
    systemUUID: 0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9
