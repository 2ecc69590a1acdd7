# The chart is the manifests in files/, with these values laid over them. Install it in the namespace muster-system.

image:
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  # A digest, as in sha256:0123..., is used in place of the tag.
  digest: ""
  pullPolicy: ""
# As in [{name: registry-login}].
imagePullSecrets: []

# Which of jobs, volcano-jobs, podgroups, loadtests, podguards, volcano-cronjobs, jobflows and jobsets to run.
# The default is all but those whose CRD is another project's.
kinds: []
# The images and pools of LoadTests, with the keys of the file that "muster install --defaults-file" takes.
loadTestDefaults: {}
# Further flags of the controller, as in [-v=1].
extraArgs: []

# One replica leads, and the others stand by.
replicas: 2
# These are merged over the requests in files/controller/deployment.yaml, which sets no limits. With a limit
# below its 1536Mi, lower the request too.
resources: {}
# This is merged over kubernetes.io/os: linux.
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: system-cluster-critical
podLabels: {}
podAnnotations: {}

# The chart installs and upgrades the CRDs, and never deletes one. It leaves alone those that another project installed.
# "helm template" and Argo CD cannot see those, so name them in "skip" there.
crds:
  enabled: true
  # Volcano has jobs.batch.volcano.sh, commands.bus.volcano.sh, queues.scheduling.volcano.sh and
  # podgroups.scheduling.volcano.sh. Name all four, since with the last the chart would also take Volcano's pods.
  # gRPC has loadtests.e2etest.grpc.io.
  skip: []

# Each is true, false or auto. They need MutatingAdmissionPolicy, and auto leaves them out where a cluster lacks that.
policies:
  # It hands Muster the new Jobs of namespaces with the label muster.dev/manage=true.
  handover: auto
  # It hands Muster the pods with schedulerName: volcano. Auto installs it only if the kind podgroups runs.
  podGroups: auto

# The labels are those by which your Prometheus or Grafana selects such objects.
monitoring:
  # This and the alerts need the Prometheus Operator.
  serviceMonitor:
    enabled: false
    labels: {}
    # As in 30s. The default is that of Prometheus.
    interval: ""
  # A PrometheusRule.
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
    annotations: {}
