apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: guests, annotations: {muster.dev/evict: reclaim}}
spec: {deserved: {cpu: 8}}
