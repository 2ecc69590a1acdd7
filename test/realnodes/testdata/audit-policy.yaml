# The API server logs the controller's requests, and the replies to its creates and deletes.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
omitManagedFields: true
rules:
  - level: RequestResponse
    users: ["system:serviceaccount:muster-system:muster-controller"]
    verbs: [create, delete]
  - level: Metadata
    users: ["system:serviceaccount:muster-system:muster-controller"]
