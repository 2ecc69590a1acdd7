# It needs MutatingAdmissionPolicy, which is on by default from Kubernetes 1.36.
# Leave it out beside a live Volcano, whose pods it would take.
resources: [policy.yaml]
