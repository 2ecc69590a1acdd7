# In the order of installation.
resources: [namespace.yaml, roles.yaml, rights.yaml, users.yaml, deployment.yaml]
