package node

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"

	"github.com/miekg/dns"
	"k8s.io/klog/v2"

	"muster.dev/muster/internal/local/profile"
	"muster.dev/muster/internal/local/router"
	"muster.dev/muster/internal/local/sandbox"
)

var errNoRoute = errors.New("nothing is behind this address")

// routedRange has the addresses beyond their own network that pods have a route to.
func (c Config) routedRange() netip.Prefix {
	if c.Outbound {
		return netip.PrefixFrom(netip.IPv4Unspecified(), 0)
	}
	return profile.ServiceRange
}

// serveNetwork gives pods their names and their router, for as long as this process lasts.
func (a *agent) serveNetwork(network *sandbox.Network) {
	connect := func(ctx context.Context, flow router.Flow) (net.Conn, error) { return a.connect(ctx, network, flow) }
	go func() { klog.ErrorS(dns.ActivateAndServe(nil, network.DNS, a), "Serving names has stopped") }()
	go func() { klog.ErrorS(router.Serve(network.Uplink, connect), "Routing has stopped") }()
}

// connect is the only way from a pod to the host's network.
func (a *agent) connect(ctx context.Context, pods *sandbox.Network, flow router.Flow) (net.Conn, error) {
	var host net.Dialer
	switch {
	case flow.To == profile.APIService && flow.Network == "tcp":
		return host.DialContext(ctx, flow.Network, a.config.APIServer.String())
	case a.config.Outbound && isOutside(flow.To.Addr()):
		return host.DialContext(ctx, flow.Network, flow.To.String())
	}
	endpoint, found := pickEndpoint(flow, a.services.all(), a.peers())
	if !found {
		return nil, errNoRoute
	}
	return pods.Dial(ctx, flow.Network, endpoint)
}

// Linux takes a connection to the first address of "this network" for one to loopback.
var thisNetwork = netip.MustParsePrefix("0.0.0.0/8")

// isOutside is false for the cluster's own addresses, and for loopback, link-local, multicast and broadcast ones.
func isOutside(address netip.Addr) bool {
	closed := []netip.Prefix{thisNetwork, sandbox.Gateway, profile.ServiceRange}
	holds := func(network netip.Prefix) bool { return network.Contains(address) }
	return address.IsGlobalUnicast() && !slices.ContainsFunc(closed, holds)
}
