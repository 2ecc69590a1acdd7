#!/usr/bin/env bash
# Installs the Debian packages that the tests with the tag "images" need. They also need micromamba.
set -euo pipefail

sudo=
[ "$(id -u)" = 0 ] || sudo=sudo

missing=()
for tool in mmdebstrap:mmdebstrap umoci:umoci skopeo:skopeo newuidmap:uidmap setpriv:util-linux; do
  command -v "${tool%:*}" >/dev/null || missing+=("${tool#*:}")
done
if [ ${#missing[@]} = 0 ] && command -v docker-registry >/dev/null; then
  exit
fi

$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null

# Installing this package would start a registry that listens on every address. Only its program is wanted.
if ! command -v docker-registry >/dev/null; then
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  (cd "$scratch" && apt-get download -qq docker-registry && dpkg-deb --extract ./*.deb .)
  $sudo install "$scratch/usr/bin/docker-registry" /usr/local/bin/
fi
