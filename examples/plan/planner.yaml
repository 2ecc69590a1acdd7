# All that muster plan reads. Give it to someone with:
#   kubectl create clusterrolebinding NAME --clusterrole=muster-planner --user=USER
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: muster-planner}
rules:
  # There is no forecast without these.
  - {verbs: [list], apiGroups: [""], resources: [namespaces, nodes, pods]}
  - {verbs: [list], apiGroups: [muster.dev], resources: [gangs]}
  - {verbs: [list], apiGroups: [scheduling.k8s.io], resources: [priorityclasses]}
  - {verbs: [list], apiGroups: [scheduling.volcano.sh], resources: [queues]}
  # A forecast does without any of these, and says so.
  - {verbs: [list], apiGroups: [""], resources: [limitranges, resourcequotas, persistentvolumeclaims, persistentvolumes]}
  - {verbs: [list], apiGroups: [batch, batch.volcano.sh], resources: [jobs]}
  - {verbs: [list], apiGroups: [flow.volcano.sh], resources: [jobflows]}
  - {verbs: [list], apiGroups: [jobset.x-k8s.io], resources: [jobsets]}
  - {verbs: [list], apiGroups: [e2etest.grpc.io], resources: [loadtests]}
  - {verbs: [list], apiGroups: [scheduling.volcano.sh], resources: [podgroups]}
  - {verbs: [list], apiGroups: [topology.volcano.sh], resources: [hypernodes]}
  - {verbs: [list], apiGroups: [storage.k8s.io], resources: [storageclasses, csidrivers, csinodes, csistoragecapacities, volumeattachments]}
  - verbs: [list]
    apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
