apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: cgroupfs
authentication:
  x509: {clientCAFile: /seed/serving.crt}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
tlsCertFile: /seed/serving.crt
tlsPrivateKeyFile: /seed/serving.key
clusterDNS: [10.0.2.2]
clusterDomain: cluster.local
# An image that is collected could not be pulled again.
imageGCHighThresholdPercent: 100
# The lease is renewed every quarter of this, so that a dead node can be noticed sooner.
nodeLeaseDurationSeconds: 20
# There is no kube-proxy to use them.
makeIPTablesUtilChains: false
# With nothing to evict for, the kubelet does not keep the emulated CPU busy with statistics.
localStorageCapacityIsolation: false
evictionHard: {memory.available: 0%}
