# In the order of installation.
resources:
  - namespace.yaml
  - quota.yaml
  - roles.yaml
  - rights.yaml
  - flowschema.yaml
  - users.yaml
  - deployment.yaml
  - service.yaml
