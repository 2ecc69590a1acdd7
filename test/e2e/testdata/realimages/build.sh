#!/usr/bin/env bash
# Usage: build.sh REGISTRY USER:PASSWORD
# Builds images in the working directory, from this machine's Debian mirror and conda-forge, and pushes them.
set -euo pipefail

registry=$1
login=$2

# push NAME:TAG [FLAGS] sends the image that the layout has as NAME.
push() {
  skopeo copy --quiet --dest-tls-verify=false --dest-creds "$login" "${@:2}" \
    "oci:layout:${1%:*}" "docker://$registry/$1"
}

micromamba create -y -q -p "$PWD/perl" --relocate-prefix /opt/perl -c conda-forge perl=5.32
tar -C perl --transform 's,^\.,opt/perl,S' -cf perl.tar .

# shellcheck disable=SC1091
suite=$(. /etc/os-release && echo "$VERSION_CODENAME")
sources=/etc/apt/sources.list.d/debian.sources
[ -f $sources ] || sources=/etc/apt/sources.list
mmdebstrap --quiet --variant=apt --include=openmpi-bin,openssh-server,openssh-client "$suite" debian.tar $sources

umoci init --layout layout
umoci new --image layout:mpi
umoci raw add-layer --image layout:mpi debian.tar
umoci raw add-layer --image layout:mpi --tag perl perl.tar

# umoci turns the removal of Debian's Perl into a whiteout.
umoci insert --image layout:perl --whiteout /usr/bin/perl
umoci config --image layout:perl --config.env PATH=/usr/bin:/opt/perl/bin
umoci config --image layout:mpi --tag nobody --config.user nobody

push mpi:1
push nobody:1
push perl:5.34.0 --dest-compress-format zstd
skopeo copy --quiet oci:layout:perl docker-archive:docker.tar:localhost:1/perl:5.34.0
skopeo copy --quiet oci:layout:perl oci-archive:oci.tar:localhost:1/perl:5.34.0
chmod a+r docker.tar oci.tar
