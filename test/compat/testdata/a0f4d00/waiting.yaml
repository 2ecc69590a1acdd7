# It needs every CPU of the pool, so it waits for queued, train and the guards.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: waiting}
spec:
  tasks:
    - name: w
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          nodeSelector: {pool: batch}
          containers: [{name: main, image: none, resources: {requests: {cpu: 4}}}]
