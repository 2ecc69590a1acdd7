package sandbox

import (
	"cmp"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"os"
	"syscall"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// destinationOffset is where an IPv4 header has its destination.
const destinationOffset = 16

// uplink is a packet socket on the bridge. A TUN device would do as well, but not every user may open one.
type uplink struct {
	*os.File
	raw    syscall.RawConn
	bridge int
}

// ipv4 is the EtherType in network byte order.
var ipv4 = binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_IP))

// openUplink must run in the bridge's namespace.
func openUplink(bridge int) (*uplink, error) {
	// A namespace inherits the host's choice to forward packets, and its kernel would then refuse those of the uplink.
	everywhere := netip.PrefixFrom(netip.IPv4Unspecified(), 0)
	if err := netlink.RouteAdd(&netlink.Route{Dst: ipNet(everywhere), Type: unix.RTN_BLACKHOLE}); err != nil {
		return nil, err
	}
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("open a packet socket", err)
	}
	u := &uplink{File: os.NewFile(uintptr(fd), "uplink"), bridge: bridge}
	u.raw, err = u.SyscallConn()
	const wantedBuffer = 8 << 20
	return u, errors.Join(
		err,
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, wantedBuffer),
		ignorePacketsTo(fd, Gateway.Masked()),
		unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: ipv4, Ifindex: bridge}),
	)
}

func ignorePacketsTo(fd int, network netip.Prefix) error {
	const wholePacket = 1 << 16
	program := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: destinationOffset},
		{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: binary.BigEndian.Uint32(ipNet(network).Mask)},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: binary.BigEndian.Uint32(ipNet(network).IP), Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: 0},
		{Code: unix.BPF_RET | unix.BPF_K, K: wholePacket},
	}
	filter := &unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	return unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, filter)
}

// Write sends a packet to the pod that it names, whose hardware address follows from its IP address.
func (u *uplink) Write(packet []byte) (int, error) {
	pod := hardwareAddress(netip.AddrFrom4([4]byte(packet[destinationOffset:])))
	to := &unix.SockaddrLinklayer{Protocol: ipv4, Ifindex: u.bridge, Halen: uint8(len(pod))}
	copy(to.Addr[:], pod)
	var sendErr error
	err := u.raw.Write(func(fd uintptr) (done bool) {
		sendErr = unix.Sendto(int(fd), packet, 0, to)
		return !errors.Is(sendErr, unix.EAGAIN)
	})
	return len(packet), cmp.Or(err, sendErr)
}

func ipNet(prefix netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), 32)}
}
