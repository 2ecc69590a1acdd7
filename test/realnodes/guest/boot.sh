# The first process of a node. The kernel's command line sets $node, $peer and $api_port.
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t cgroup2 cgroup /sys/fs/cgroup
mount -t tmpfs run /run
mkdir -p /dev/pts
mount -t devpts pts /dev/pts
mount --make-rshared /
modprobe -a virtio_net virtio_rng overlay bridge veth
hostname "node-$node"
echo "127.0.0.1 localhost" >/etc/hosts
: >/etc/resolv.conf
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id

# eth0 leads to the suite's loopback, which QEMU shows as 10.0.2.2, and eth1 to the other node.
# There is no default route.
ip -batch - <<ROUTES
link set lo up
link set eth0 up
link set eth1 up
address add 10.0.2.15/24 dev eth0
address add 192.168.0.$node/24 dev eth1
route add 10.244.$peer.0/24 via 192.168.0.$peer
route add 10.96.0.1 via 10.0.2.2
ROUTES
echo 1 >/proc/sys/net/ipv4/ip_forward
# These stand in for kube-proxy, for the one Service that is not headless.
iptables -t nat -A PREROUTING -d 10.96.0.1 -p tcp -j DNAT --to-destination "10.0.2.2:$api_port"
iptables -t nat -A POSTROUTING -o eth0 -s 10.244.0.0/16 -j MASQUERADE

mkdir -p /etc/cni/net.d
sed "s/NODE/$node/" /seed/cni.json >/etc/cni/net.d/pods.conflist
# Memory is plentiful, and CPU is not.
export GOGC=400
containerd --config /seed/containerd.toml &
ctr="ctr --connect-timeout 5m --namespace k8s.io"
$ctr images import /seed/workload.tar
$ctr images import --index-name example.com/muster-controller:test /seed/controller.tar

while true; do
  kubelet --config /seed/kubelet.yaml --kubeconfig /seed/kubeconfig --node-ip "192.168.0.$node" \
    --housekeeping-interval 10m || true
done &

# The suite types its commands on the console.
exec sh
