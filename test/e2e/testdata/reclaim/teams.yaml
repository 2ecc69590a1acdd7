# The queue owners deserves a whole node, and guests borrows part of it.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Namespace
    metadata: {name: guests, labels: {muster.dev/default-queue: guests}}
  - apiVersion: scheduling.volcano.sh/v1beta1
    kind: Queue
    metadata: {name: owners}
    spec: {deserved: {cpu: 8}}
  - apiVersion: scheduling.volcano.sh/v1beta1
    kind: Queue
    metadata: {name: guests, annotations: {muster.dev/evict: reclaim}}
    spec: {deserved: {cpu: 500m}}
