package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Network is a bridge between pods, in a namespace that has no way to the host's network.
type Network struct {
	// DNS gets the pods' queries.
	DNS net.PacketConn
	// Uplink has the IPv4 packets that pods send to the routed addresses, one to a read, and takes the replies.
	Uplink io.ReadWriter

	routed    netip.Prefix
	namespace *os.File
	links     *netlink.Handle
	bridge    netlink.Link

	mu    sync.Mutex
	last  netip.Addr
	taken map[netip.Addr]bool
}

// NewNetwork returns a network that lasts as long as this process. Its pods have a route to the routed addresses.
func NewNetwork(routed netip.Prefix) (*Network, error) {
	n := &Network{routed: routed, last: Gateway.Addr(), taken: map[netip.Addr]bool{Gateway.Addr(): true}}
	// Without an address of its own, a bridge takes that of its lowest port, and changes it under the pods.
	n.bridge = &netlink.Bridge{
		LinkAttrs: netlink.LinkAttrs{Name: "pods", HardwareAddr: hardwareAddress(Gateway.Addr())},
	}
	err := awaitThread(func() (err error) {
		n.namespace, err = newNetworkNamespace()
		if err != nil {
			return err
		}
		n.links, err = netlink.NewHandle(unix.NETLINK_ROUTE)
		if err != nil {
			return err
		}
		if err := errors.Join(netlink.LinkAdd(n.bridge), bringUp("pods", Gateway.Addr())); err != nil {
			return err
		}
		n.Uplink, err = openUplink(n.bridge.Attrs().Index)
		if err != nil {
			return err
		}
		n.DNS, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(Gateway.Addr(), 53)))
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("make the pods' network: %w", err)
	}
	return n, nil
}

func hardwareAddress(address netip.Addr) net.HardwareAddr {
	return append(net.HardwareAddr{2, 0}, address.AsSlice()...)
}

func newNamespace(flag int, name string) (*os.File, error) {
	if err := unix.Unshare(flag); err != nil {
		return nil, os.NewSyscallError("unshare "+name, err)
	}
	return os.Open("/proc/thread-self/ns/" + name)
}

func newNetworkNamespace() (*os.File, error) {
	namespace, err := newNamespace(unix.CLONE_NEWNET, "net")
	if err != nil {
		return nil, err
	}
	// Each new IPv6 link would announce itself to all other pods. A kernel without IPv6 has no such file.
	_ = os.WriteFile("/proc/sys/net/ipv6/conf/default/disable_ipv6", []byte("1"), 0)
	// As under containerd, a user other than root may listen on port 80.
	_ = os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0)
	return namespace, netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1}})
}

func bringUp(name string, address netip.Addr) error {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return err
	}
	network := ipNet(netip.PrefixFrom(address, Gateway.Bits()))
	if err := netlink.AddrAdd(link, &netlink.Addr{IPNet: network}); err != nil {
		return err
	}
	return netlink.LinkSetUp(link)
}

// Dial connects to a pod. A name would be looked up on the host, so it takes only addresses.
func (n *Network) Dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	if _, err := netip.ParseAddrPort(address); err != nil {
		return nil, err
	}
	err = awaitThread(func() error {
		if err := unix.Setns(int(n.namespace.Fd()), unix.CLONE_NEWNET); err != nil {
			return err
		}
		conn, err = (&net.Dialer{}).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

// lease takes addresses in turn, so that none is used again soon.
func (n *Network) lease() netip.Addr {
	n.mu.Lock()
	defer n.mu.Unlock()
	for {
		n.last = n.last.Next()
		// The last address of the network is for broadcasts.
		if !Gateway.Contains(n.last.Next()) {
			n.last = Gateway.Addr()
		}
		if !n.taken[n.last] {
			n.taken[n.last] = true
			return n.last
		}
	}
}

// Pod is the namespaces that the containers of a pod share.
type Pod struct {
	// Address is invalid on the host's network.
	Address netip.Addr

	network    *Network
	namespaces []*os.File
}

// NewPod returns a pod on a network, or with nil on the host's.
func NewPod(network *Network) (*Pod, error) {
	p := &Pod{network: network}
	err := awaitThread(func() error {
		ipc, err := newNamespace(unix.CLONE_NEWIPC, "ipc")
		p.namespaces = append(p.namespaces, ipc)
		if err != nil || network == nil {
			return err
		}
		return p.connect()
	})
	if err != nil {
		p.Close()
		return nil, fmt.Errorf("make the pod's namespaces: %w", err)
	}
	return p, nil
}

func (p *Pod) connect() error {
	namespace, err := newNetworkNamespace()
	p.namespaces = append(p.namespaces, namespace)
	if err != nil {
		return err
	}
	p.Address = p.network.lease()
	port := netlink.NewLinkAttrs()
	port.Name = fmt.Sprintf("pod%x", p.Address.AsSlice())
	port.MasterIndex = p.network.bridge.Attrs().Index
	port.Flags = net.FlagUp
	pair := netlink.NewVeth(port)
	pair.PeerName = "eth0"
	pair.PeerHardwareAddr = hardwareAddress(p.Address)
	pair.PeerNamespace = netlink.NsFd(namespace.Fd())
	if err := p.network.links.LinkAdd(pair); err != nil {
		return err
	}
	if err := bringUp("eth0", p.Address); err != nil {
		return err
	}
	return netlink.RouteAdd(&netlink.Route{Dst: ipNet(p.network.routed), Gw: Gateway.Addr().AsSlice()})
}

// Close lets the kernel remove the namespaces, and the pod's link with them, once its containers have gone.
func (p *Pod) Close() {
	for _, namespace := range p.namespaces {
		_ = namespace.Close()
	}
	if p.network != nil {
		p.network.mu.Lock()
		defer p.network.mu.Unlock()
		delete(p.network.taken, p.Address)
	}
}
