#!/usr/bin/env bash
# Made history.jsonl.gz and objects.jsonl, given the muster binary of commit a0f4d00. It needs kubectl and jq.
# Those files stand for what users have stored, so never record them again with a later build.
set -euo pipefail
muster=${1:?name the muster binary}
cd "$(dirname "$0")"
dir=$(mktemp -d)
"$muster" up --dir "$dir/cluster" --simulate --simulate-duration forever --node-resources cpu=4 \
  --faults conflict=0.05,lost-reply=0.05 --seed 1 --history "$dir/history.jsonl" >"$dir/ready" &
cluster=$!
trap 'kill -INT $cluster; wait $cluster; gzip -9n <"$dir/history.jsonl" >history.jsonl.gz; rm -rf "$dir"' EXIT
until [ -s "$dir/ready" ]; do sleep 1; done
export KUBECONFIG=$dir/cluster/kubeconfig
await() { kubectl wait --timeout 2m "$1" --for "jsonpath={.status.$2}=$3"; }

kubectl label node node-1 node-2 pool=batch
kubectl label node node-3 node-4 pool=bench
"$muster" submit finished.yaml
await job/done succeeded 2
await vcjob/done-gang state.phase Completed
await loadtest/timed-out state Errored
kubectl delete -f finished.yaml --cascade=foreground

"$muster" submit running.yaml
await job/indexed failed 1
await job/indexed ready 2
await job/plain ready 2
await job/queued ready 2
await vcjob/train succeeded 1
await vcjob/train running 2
await loadtest/bench state Running
await podguard/store readyGuards 2
"$muster" submit waiting.yaml
kubectl wait --timeout 2m vcjob/waiting --for 'jsonpath={.status.state.message}'
await queue/default pending 1

kubectl get -o json namespaces,nodes,queues,jobs,vcjob,loadtests,podguards,gangs,pods,pdb,svc,cm,networkpolicies |
  jq -c '.items[] | select(.metadata.name | test("^kube") | not)' >objects.jsonl
