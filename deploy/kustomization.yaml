# An overlay must set the image, and may add handover/ and podgroups/ from Kubernetes 1.36 on.
# docs/installing.md shows one.
resources: [crds, controller]
