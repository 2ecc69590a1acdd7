# GKE refuses pods of a critical priority class in a namespace that has no quota with that class as its scope.
# This one sets no limit, so it never holds up a rollout.
apiVersion: v1
kind: ResourceQuota
metadata: {name: muster-critical-pods, namespace: muster-system}
spec:
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}
