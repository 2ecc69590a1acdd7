# Each pod runs until it is stopped, and its successor ends at once. Both jobs end badly if an eviction costs anything.
apiVersion: v1
kind: List
items:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: plain, namespace: guests}
    spec:
      backoffLimit: 0
      podFailurePolicy: {rules: [{action: FailJob, onPodConditions: [{type: DisruptionTarget}]}]}
      template: &pod
        metadata: {annotations: {muster.dev/simulate-duration: "forever,100ms"}}
        spec:
          restartPolicy: Never
          nodeSelector: {kubernetes.io/hostname: node-1}
          terminationGracePeriodSeconds: 45
          containers: [{name: main, image: none, resources: {requests: {cpu: 1}}}]
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: gang, namespace: guests}
    spec:
      policies: [{events: [PodEvicted, PodFailed], action: TerminateJob}]
      tasks: [{name: worker, replicas: 2, template: *pod}]
