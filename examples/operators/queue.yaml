# The queue of the other files here. In it, a job of the class urgent preempts the rest.
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: research
  annotations:
    muster.dev/evict: preempt
spec:
  weight: 1
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: urgent
value: 1000
