//go:build realnodes && linux

package realnodes

import (
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/miekg/dns"
	"github.com/vishvananda/netlink"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"muster.dev/muster/test/rig"
)

// guest/boot.sh has these addresses too.
var (
	// hostAlias is where a guest finds the suite's loopback.
	hostAlias = net.IPv4(10, 0, 2, 2)
	// apiService is the address of the Service "kubernetes".
	apiService = net.IPv4(10, 96, 0, 1)
)

func nodeAddress(number int) net.IP { return net.IPv4(192, 168, 0, byte(number)) }

// setUpOwnNetwork makes the nodes' addresses local ones, at which QEMU listens for the kubelets.
func setUpOwnNetwork() error {
	loopback, err := rig.RaiseLoopback()
	if err != nil {
		return err
	}
	return netlink.RouteAdd(&netlink.Route{
		Type:      syscall.RTN_LOCAL,
		Table:     syscall.RT_TABLE_LOCAL,
		Scope:     netlink.SCOPE_HOST,
		LinkIndex: loopback.Attrs().Index,
		Dst:       &net.IPNet{IP: nodeAddress(0), Mask: net.CIDRMask(24, 32)},
		// QEMU shows a client on loopback as hostAlias. A guest would drop packets from its own address.
		Src: net.IPv4(127, 0, 0, 1),
	})
}

// serveNames stands in for a cluster's DNS. It knows HOSTNAME.SERVICE.NAMESPACE.svc.cluster.local, from EndpointSlices.
func serveNames(t *testing.T, client kubernetes.Interface) {
	answer := func(w dns.ResponseWriter, query *dns.Msg) {
		reply := new(dns.Msg).SetReply(query)
		reply.RecursionAvailable = true
		question := query.Question[0]
		all, err := client.DiscoveryV1().EndpointSlices("").List(t.Context(), metav1.ListOptions{})
		switch address := lookUp(question.Name, all.Items); {
		case err != nil:
			reply.Rcode = dns.RcodeServerFailure
		case address == nil:
			reply.Rcode = dns.RcodeNameError
		case question.Qtype == dns.TypeA:
			header := dns.RR_Header{Name: question.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}
			reply.Answer = []dns.RR{&dns.A{Hdr: header, A: address}}
		}
		_ = w.WriteMsg(reply)
	}
	socket := must(net.ListenPacket("udp", "127.0.0.1:53"))(t)
	t.Cleanup(func() { _ = socket.Close() })
	go func() { _ = dns.ActivateAndServe(nil, socket, dns.HandlerFunc(answer)) }()
}

func lookUp(name string, all []discoveryv1.EndpointSlice) net.IP {
	for _, slice := range all {
		domain := "." + slice.Labels[discoveryv1.LabelServiceName] + "." + slice.Namespace + ".svc.cluster.local."
		for _, endpoint := range slice.Endpoints {
			ready := ptr.Deref(endpoint.Conditions.Ready, true)
			if ready && strings.EqualFold(name, ptr.Deref(endpoint.Hostname, "")+domain) {
				return net.ParseIP(endpoint.Addresses[0])
			}
		}
	}
	return nil
}
