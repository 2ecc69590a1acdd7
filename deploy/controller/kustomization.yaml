# In the order of installation.
resources: [namespace.yaml, rights.yaml, users.yaml, deployment.yaml]
