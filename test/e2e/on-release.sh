#!/bin/sh
# Runs the tests of installation, faults of operation, the Job API and devices on another release of
# Kubernetes, from conda-forge's binaries. It needs micromamba, and Linux. A second argument chooses other tests.
set -eu
release=${1:?name a release, as in: test/e2e/on-release.sh 1.34}
cd "$(dirname "$0")"
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
micromamba create -y -q -p "$dir/env" -c conda-forge "kubernetes-server=$release" etcd
"$dir/env/bin/kube-apiserver" --version
MUSTER_TEST_BINARIES=$dir/env/bin go test -tags slow -count=1 -run "${2:-TestInstall|TestDifferential|OnDevices}" .
