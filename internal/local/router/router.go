// Package router carries pods' traffic to addresses that are no pod's. It ends each TCP connection and UDP flow in a
// user-mode network stack and goes on with an ordinary socket, so it needs no privileges and no firewall rules.
package router

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"

	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/tcpip/transport/udp"
)

const (
	nic = 1
	// mtu is that of a pod's link. Pods send larger packets, since they leave it to the link to split them.
	mtu           = 1500
	largestPacket = 1 << 16
	queuedPackets = 4096
	// pendingDials bounds the connections that are being made. A pod sends its SYN again if it is dropped.
	pendingDials = 4096
)

// Flow is what a pod asks to be connected to.
type Flow struct {
	// Network is "tcp" or "udp".
	Network string
	From    netip.Addr
	To      netip.AddrPort
}

// Dial connects to whatever stands behind a flow's destination. If it fails, the pod is refused.
type Dial func(ctx context.Context, flow Flow) (net.Conn, error)

func flowOf(network string, id stack.TransportEndpointID) Flow {
	return Flow{
		Network: network,
		From:    netip.AddrFrom4(id.RemoteAddress.As4()),
		To:      netip.AddrPortFrom(netip.AddrFrom4(id.LocalAddress.As4()), id.LocalPort),
	}
}

// Serve routes until reading from the link fails. Each read and write of the link is one IPv4 packet.
func Serve(link io.ReadWriter, dial Dial) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	endpoint := channel.New(queuedPackets, mtu, "")
	// Pods leave checksums to their link too.
	endpoint.LinkEPCapabilities = stack.CapabilityRXChecksumOffload
	s := stack.New(stack.Options{
		NetworkProtocols:   []stack.NetworkProtocolFactory{ipv4.NewProtocol},
		TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol, udp.NewProtocol},
	})
	defer s.Close()
	streams := tcp.NewForwarder(s, 0, pendingDials, func(r *tcp.ForwarderRequest) { forwardStream(ctx, r, dial) })
	s.SetTransportProtocolHandler(tcp.ProtocolNumber, streams.HandlePacket)
	datagrams := func(id stack.TransportEndpointID, first *stack.PacketBuffer) (accepted bool) {
		server, err := dial(ctx, flowOf("udp", id))
		if err != nil {
			return false
		}
		forward := func(r *udp.ForwarderRequest) { forwardDatagrams(r, server) }
		return udp.NewForwarder(s, forward).HandlePacket(id, first)
	}
	s.SetTransportProtocolHandler(udp.ProtocolNumber, datagrams)
	if err := standForAllAddresses(s, endpoint); err != nil {
		return errors.New(err.String())
	}
	go send(ctx, endpoint, link)
	return receive(link, endpoint)
}

func standForAllAddresses(s *stack.Stack, endpoint stack.LinkEndpoint) tcpip.Error {
	if err := s.CreateNIC(nic, endpoint); err != nil {
		return err
	}
	s.SetRouteTable([]tcpip.Route{{Destination: header.IPv4EmptySubnet, NIC: nic}})
	if err := s.SetPromiscuousMode(nic, true); err != nil {
		return err
	}
	return s.SetSpoofing(nic, true)
}

func receive(link io.Reader, endpoint *channel.Endpoint) error {
	data := make([]byte, largestPacket)
	for {
		size, err := link.Read(data)
		if err != nil {
			return err
		}
		// The stack would answer a ping in the name of any host, even one that does not exist.
		if ip := header.IPv4(data[:size]); !ip.IsValid(size) || ip.TransportProtocol() == header.ICMPv4ProtocolNumber {
			continue
		}
		packet := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(data[:size])})
		endpoint.InjectInbound(ipv4.ProtocolNumber, packet)
		packet.DecRef()
	}
}

func send(ctx context.Context, endpoint *channel.Endpoint, link io.Writer) {
	for {
		packet := endpoint.ReadContext(ctx)
		if packet == nil {
			return
		}
		view := packet.ToView()
		// A packet that cannot be sent is lost, as on any network.
		_, _ = link.Write(view.AsSlice())
		view.Release()
		packet.DecRef()
	}
}
