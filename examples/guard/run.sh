#!/bin/sh
# One of three real servers stops answering, and a drain of another node then has to wait. It needs Go and python3.
set -eu
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'kill ${cluster:-} 2>/dev/null; wait; rm -r "$work"' EXIT
trap 'exit 130' INT TERM
mkdir "$work/bin"
PATH=$work/bin:$PATH
command -v muster >/dev/null || go build -o "$work/bin" ./cmd/muster
command -v kubectl >/dev/null || go build -o "$work/bin" k8s.io/kubernetes/cmd/kubectl

mkfifo "$work/ready"
muster up --nodes 3 >"$work/ready" &
cluster=$!
read -r export_kubeconfig <"$work/ready"
eval "$export_kubeconfig"
export KUBECACHEDIR="$work/cache"

show() { echo "\$ $*"; "$@"; }
show kubectl apply -f examples/guard/daemonset.yaml
show kubectl wait --timeout=2m --for=condition=Ready podguard/store
store=$(kubectl get pods -l app=store --field-selector spec.nodeName=node-1 -o name)

show kubectl exec "$store" -- rm /data/healthy
show kubectl wait --timeout=2m --for=jsonpath='{.status.currentHealthy}'=2 pdb --all
if show kubectl drain node-2 --ignore-daemonsets --timeout=2s; then
  echo "The drain was not blocked." >&2
  exit 1
fi
echo "The drain is blocked while node-1 is unhealthy."

show kubectl exec "$store" -- touch /data/healthy
show kubectl wait --timeout=2m --for=jsonpath='{.status.disruptionsAllowed}'=1 pdb --all
show kubectl drain node-2 --ignore-daemonsets --timeout=2m
