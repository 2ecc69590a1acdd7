# Without this, a renewal of the lease queues behind the controller's own 64 requests, and a busy leader is deposed.
# Kubernetes does the same for the service accounts of kube-system only.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: muster-leader-election
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 200
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: muster-controller, namespace: muster-system}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          namespaces: [muster-system]
          verbs: [get, create, update]
