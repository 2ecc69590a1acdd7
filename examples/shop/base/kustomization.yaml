# What every environment runs: a price list behind a Service.
resources:
  - deployment.yaml
  - service.yaml
configMapGenerator:
  - name: catalogue
    files: [prices.json]
