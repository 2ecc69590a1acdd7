#!/usr/bin/env bash
# Makes the folder $1, with what every run can share: a node's kernel and disk, the files of the workloads' image,
# and kubectl. Packages are only unpacked, so nothing is installed on this machine and no root is needed.
set -euo pipefail
mkdir -p "$(dirname "$1")"
work=$(mktemp -d "$1.XXXXXX")
trap 'rm -rf "$work"' EXIT
root=$work/root image=$work/image out=$work/out
mkdir "$out"

# The shell of the guest is dash, since that of busybox would run its own ip and mount in place of the full ones.
packages=base-files,busybox-static,containerd,containernetworking-plugins,dash,iproute2,iptables,kmod
packages+=,linux-image-cloud-amd64,mount,openssh-client,openssh-server,runc,util-linux
mmdebstrap --quiet --mode=chrootless --variant=extract --architectures=amd64 --include="$packages" bookworm "$root"
micromamba create -y -q -p "$work/env" -c conda-forge kubernetes-node=1.34 kubernetes-client=1.34

# This runs a program of the guest with the guest's libraries.
load() {
  local libraries=$root/lib/x86_64-linux-gnu
  "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries:$root/usr/lib/x86_64-linux-gnu" "$@"
}

add_basics() {
  mkdir -p "$1"/{bin,dev,etc,proc,root,run,sys,tmp,var}
  ln -sfn /run "$1/var/run"
  printf '%s\n' root:x:0:0::/root:/bin/sh sshd:x:100:65534::/run/sshd:/bin/false >"$1/etc/passwd"
  for applet in $("$root/bin/busybox" --list); do
    [ -e "$1/bin/$applet" ] || ln -sf busybox "$1/bin/$applet"
  done
}

make_image_files() {
  local programs=(usr/bin/ssh usr/bin/ssh-keygen usr/sbin/sshd) libraries
  libraries=$(for program in "${programs[@]}"; do load --list "$root/$program"; done | grep -o "=> $root/[^ ]*")
  mkdir -p "$image/lib64"
  # shellcheck disable=SC2046
  (cd "$root" && cp --parents -L bin/busybox "${programs[@]}" $(sort -u <<<"${libraries//=> $root\//}") "$image")
  cp "$root/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2" "$image/lib64/"
  add_basics "$image"
  tar -C "$image" --owner=0 --group=0 --mode=u=rwX,go=rX -cf "$out/workload-layer.tar" .
}

make_disk() {
  add_basics "$root"
  ln -s xtables-nft-multi "$root/usr/sbin/iptables"
  ln -s xtables-nft-multi "$root/usr/sbin/ip6tables"
  cp "$work/env/bin/kubelet" "$root/usr/bin/"
  load --argv0 depmod "$root/bin/kmod" --basedir "$root" "$(ls "$root/lib/modules")"
  mv "$root"/boot/vmlinuz-* "$out/kernel"
  # All that may change from run to run comes in an archive, which is the second disk.
  cat >"$root/init" <<'INIT'
#!/bin/sh -e
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
mount -t devtmpfs dev /dev
modprobe -a virtio_pci virtio_blk
mkdir /seed
tar -C /seed -xf /dev/vda
exec sh -e /seed/boot.sh
INIT
  chmod +x "$root/init"
  mke2fs -q -t ext4 -O ^has_journal -d "$root" "$out/disk" 4G >/dev/null
}

make_image_files
make_disk
cp "$work/env/bin/kubectl" "$out/"
mv -T "$out" "$1"
