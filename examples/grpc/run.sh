#!/bin/sh
# Sends real gRPC traffic between local pods, and prints QPS and latencies. It needs only Go.
set -eu
cd "$(dirname "$0")/../.."
bin=$(mktemp -d)
trap 'rm -r "$bin"' EXIT
PATH=$bin:$PATH

for program in muster muster-driver; do
  command -v $program >/dev/null || go build -o "$bin" ./cmd/$program
done
go build -modfile=tools/go.mod -o "$bin" google.golang.org/grpc/benchmark/worker
muster run --fit "$@" examples/grpc/ping-pong.yaml
