# A cluster that runs Volcano and gRPC's controller, as far as its objects show. Nothing starts the Deployments.
{apiVersion: v1, kind: Namespace, metadata: {name: volcano-system}}
---
apiVersion: v1
kind: Namespace
metadata: {name: vision, annotations: {scheduling.volcano.sh/queue-name: research}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: volcano-controllers, namespace: volcano-system}
spec:
  selector: {matchLabels: {app: volcano-controller}}
  template:
    metadata: {labels: {app: volcano-controller}}
    spec: {containers: [{name: main, image: none}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: volcano-scheduler, namespace: volcano-system}
spec:
  selector: {matchLabels: {app: renamed}}
  template:
    metadata: {labels: {app: renamed}}
    spec:
      containers:
        - name: main
          image: example.com/mirror/vc-scheduler:v1
          args: [--scheduler-conf=/conf/scheduler.yaml, --scheduler-name=volcano, --scheduler-name=batch]
          volumeMounts: [{name: conf, mountPath: /conf}]
      volumes: [{name: conf, configMap: {name: our-configuration}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: spare-scheduler, namespace: volcano-system}
spec:
  replicas: 0
  selector: {matchLabels: {app: volcano-scheduler}}
  template:
    metadata: {labels: {app: volcano-scheduler}}
    spec: {containers: [{name: main, image: none}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: our-configuration, namespace: volcano-system}
data:
  scheduler.yaml: |
    actions: "enqueue, allocate, reclaim, preempt"
    tiers:
      - plugins: [{name: gang, enablePreemptable: false}, {name: cdp}, {name: "\e[2Jours"}]
---
# No test writes what this matches, so the API server never calls it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: volcano-admission-service-hypernodes-validate}
webhooks:
  - name: validatehypernodes.volcano.sh
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: volcano-system, name: volcano-admission-service}}
    rules: [{apiGroups: [topology.volcano.sh], apiVersions: [v1alpha1], resources: [hypernodes], operations: [CREATE]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: admission
  namespace: volcano-system
  labels: {kubernetes.io/service-name: volcano-admission-service}
addressType: IPv4
endpoints: [{addresses: [192.0.2.1], conditions: {ready: true}}]
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: 284e7070.e2etest.grpc.io, namespace: default}
spec: {holderIdentity: manager, leaseDurationSeconds: 15, renewTime: "2100-01-01T00:00:00.000000Z"}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: root}, spec: {weight: 1}}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: research}
spec: {weight: 1, guarantee: {resource: {cpu: 1}}, deserved: {cpu: 1}, novelty: true}
---
{apiVersion: config.volcano.sh/v1alpha1, kind: Novelty, metadata: {name: nightly, namespace: vision}}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: CronJob
metadata: {name: hourly}
spec:
  schedule: "@hourly"
  jobTemplate: {spec: {tasks: [{name: a, replicas: 1, template: {spec: {containers: [{name: main, image: none}]}}}]}}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: near}
spec:
  queue: reserch
  subGroupPolicy: [{name: odd, labelSelector: {matchExpressions: [{key: part, operator: Near}]}}]
---
apiVersion: e2etest.grpc.io/v1
kind: LoadTest
metadata: {name: cxx}
spec: {timeoutSeconds: 600, ttlSeconds: 600, servers: [{language: cxx}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serving, namespace: vision}
spec:
  selector: {matchLabels: {app: serving}}
  template:
    metadata: {labels: {app: serving}}
    spec: {schedulerName: batch, containers: [{name: main, image: none}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: notebook, namespace: vision}
spec:
  selector: {matchLabels: {app: notebook}}
  template:
    metadata: {labels: {app: notebook}}
    spec:
      schedulerName: volcano
      containers: [{name: main, image: none, resources: {limits: {volcano.sh/vgpu-number: 1}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: early}
spec: {schedulerName: volcano, containers: [{name: main, image: none}]}
