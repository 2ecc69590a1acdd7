# It needs MutatingAdmissionPolicy, which is on by default from Kubernetes 1.36.
resources: [policy.yaml]
