apiVersion: v1
kind: ServiceAccount
metadata: {name: muster-controller, namespace: muster-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-controller
rules:
  # Jobs and their pods. An owner reference that blocks deletion needs the owner's finalizers.
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch]}
  - {apiGroups: [batch], resources: [jobs/status, jobs/finalizers], verbs: [update]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [get, list, watch, patch, delete]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs/status, jobs/finalizers], verbs: [update]}
  - {apiGroups: [bus.volcano.sh], resources: [commands], verbs: [get, list, watch, delete]}
  - {apiGroups: [e2etest.grpc.io], resources: [loadtests], verbs: [get, list, watch, patch, delete]}
  - {apiGroups: [e2etest.grpc.io], resources: [loadtests/status, loadtests/finalizers], verbs: [update]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  # What Volcano's plugins and LoadTests make. The ssh plugin's Secret is never read back.
  - {apiGroups: [""], resources: [services, persistentvolumeclaims], verbs: [get, list, watch, create]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update]}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, list, watch, create]}
  # Admission.
  - {apiGroups: [muster.dev], resources: [gangs], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: [muster.dev], resources: [gangs/status], verbs: [update]}
  - {apiGroups: [scheduling.volcano.sh], resources: [queues], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [scheduling.volcano.sh], resources: [queues/status], verbs: [update]}
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [namespaces, persistentvolumes, resourcequotas], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
  # Guards.
  - {apiGroups: [muster.dev], resources: [podguards], verbs: [get, list, watch]}
  - {apiGroups: [muster.dev], resources: [podguards/status, podguards/finalizers], verbs: [update]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  # Whose CRDs these are.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [commands.bus.volcano.sh, gangs.muster.dev, jobs.batch.volcano.sh, loadtests.e2etest.grpc.io, podguards.muster.dev, queues.scheduling.volcano.sh]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: muster-controller}
subjects: [{kind: ServiceAccount, name: muster-controller, namespace: muster-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: muster-controller, namespace: muster-system}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [muster-controller], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: muster-controller, namespace: muster-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: muster-controller}
subjects: [{kind: ServiceAccount, name: muster-controller, namespace: muster-system}]
