package node

import (
	"net/netip"
	"testing"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A pod keeps packets for loopback to itself unless it forges them, so no run shows that the router would refuse them.
func TestTheWayOutIsClosedToTheHostsOwnRanges(t *testing.T) {
	for address, open := range map[string]bool{
		"198.51.100.7":    true,
		"10.0.0.7":        true,
		"192.168.1.7":     true,
		"127.0.0.1":       false,
		"127.0.0.53":      false,
		"0.0.0.0":         false,
		"0.1.2.3":         false,
		"169.254.7.7":     false,
		"224.0.0.251":     false,
		"255.255.255.255": false,
		"10.96.3.4":       false,
		"10.244.3.4":      false,
	} {
		if got := isOutside(netip.MustParseAddr(address)); got != open {
			t.Errorf("%s is open: %t", address, got)
		}
	}
}

type replyRecorder struct {
	dns.ResponseWriter
	reply *dns.Msg
}

func (r *replyRecorder) WriteMsg(reply *dns.Msg) error {
	r.reply = reply
	return nil
}

func TestAQueryThatEndsAfterItsHeaderIsRefused(t *testing.T) {
	var recorder replyRecorder
	new(agent).ServeDNS(&recorder, new(dns.Msg))
	if recorder.reply.Rcode != dns.RcodeFormatError {
		t.Errorf("got %s", recorder.reply)
	}
}

func TestNamesOfTheClusterAreNotAskedOutside(t *testing.T) {
	loop := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "loop", Namespace: "a"},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "loop.a.svc.cluster.local"},
	}
	const askedOutside = dns.RcodeRefused
	known := zone{
		services: []*corev1.Service{loop},
		outside:  func(dns.Question) ([]dns.RR, int) { return nil, askedOutside },
	}
	for name, want := range map[string]int{
		"store.example.test.":                   askedOutside,
		"notcluster.local.":                     askedOutside,
		"store.example.test.svc.Cluster.Local.": dns.RcodeNameError,
		"loop.a.svc.cluster.local.":             dns.RcodeServerFailure,
	} {
		if _, got := known.answer(dns.Question{Name: name, Qtype: dns.TypeA}, longestAliasChain); got != want {
			t.Errorf("%s: got %s, want %s", name, dns.RcodeToString[got], dns.RcodeToString[want])
		}
	}
}
