apiVersion: v1
kind: ServiceAccount
metadata: {name: muster-controller, namespace: muster-system}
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
