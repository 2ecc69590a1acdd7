# It needs the CRDs of the Prometheus Operator.
resources: [servicemonitor.yaml]
