#!/usr/bin/env bash
# Runs the suite on real nodes, and first installs the Debian packages that it lacks. Arguments go to go test.
# docs/real-nodes.md describes the suite.
set -euo pipefail
cd "$(dirname "$0")"
PATH=$PATH:/usr/sbin

missing=()
for tool in qemu-system-x86_64:qemu-system-x86 mmdebstrap:mmdebstrap mke2fs:e2fsprogs; do
  command -v "${tool%:*}" >/dev/null || missing+=("${tool#*:}")
done
if [ ${#missing[@]} != 0 ]; then
  sudo=
  [ "$(id -u)" = 0 ] || sudo=sudo
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
fi

exec go test -tags realnodes -vet=off -count=1 -timeout 40m -v . "$@"
