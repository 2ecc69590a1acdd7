package node

import (
	"net"
	"slices"
	"strings"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/local/profile"
)

// peer is a pod that has an address.
type peer struct {
	*corev1.Pod
	address string
	ready   bool
}

func fullName(pod *corev1.Pod) string {
	return hostname(pod) + "." + pod.Spec.Subdomain + "." + pod.Namespace + ".svc." + profile.ClusterDomain
}

// ServeDNS answers for the pods and Services of the cluster, and with a way out for all other names.
func (a *agent) ServeDNS(w dns.ResponseWriter, query *dns.Msg) {
	// The library checks only how many questions the header promises.
	if len(query.Question) == 0 {
		_ = w.WriteMsg(new(dns.Msg).SetRcodeFormatError(query))
		return
	}
	known := zone{services: a.services.all(), peers: a.peers()}
	if a.config.Outbound {
		known.outside = askHost
	}
	reply := new(dns.Msg).SetReply(query)
	reply.Authoritative = true
	reply.RecursionAvailable = true
	reply.Answer, reply.Rcode = known.answer(query.Question[0], longestAliasChain)
	// There is no TCP to fall back on, so a large Service shows as many pods as fit.
	reply.Truncate(dns.MinMsgSize)
	reply.Truncated = false
	_ = w.WriteMsg(reply)
}

// zone is what the name server knows at one moment.
type zone struct {
	services []*corev1.Service
	peers    []peer
	// outside is nil if pods have no way out.
	outside func(dns.Question) (records []dns.RR, code int)
}

// longestAliasChain ends a loop of ExternalName Services.
const longestAliasChain = 8

func (z zone) answer(question dns.Question, aliasesLeft int) (records []dns.RR, code int) {
	name := strings.ToLower(question.Name)
	internal := dns.IsSubDomain(profile.ClusterDomain+".", name) || question.Qtype == dns.TypePTR
	if !internal && z.outside != nil {
		return z.outside(question)
	}
	at := slices.IndexFunc(z.services, func(s *corev1.Service) bool { return name == serviceName(s.Name, s.Namespace) })
	if at < 0 {
		return z.answerForPods(question, func(p peer) bool { return p.isNamed(name) })
	}
	switch service := z.services[at]; {
	case service.Spec.Type == corev1.ServiceTypeExternalName:
		return z.answerForAlias(question, dns.Fqdn(service.Spec.ExternalName), aliasesLeft)
	case service.Spec.ClusterIP == corev1.ClusterIPNone:
		return z.answerForPods(question, func(p peer) bool { return p.serves(service) })
	default:
		return addressRecords(question, net.ParseIP(service.Spec.ClusterIP)), dns.RcodeSuccess
	}
}

func (z zone) answerForAlias(question dns.Question, target string, aliasesLeft int) (records []dns.RR, code int) {
	if aliasesLeft == 0 {
		return nil, dns.RcodeServerFailure
	}
	alias := &dns.CNAME{Hdr: recordHeader(question.Name, dns.TypeCNAME), Target: target}
	question.Name = target
	records, code = z.answer(question, aliasesLeft-1)
	return append([]dns.RR{alias}, records...), code
}

func (z zone) answerForPods(question dns.Question, meant func(peer) bool) (records []dns.RR, code int) {
	code = dns.RcodeNameError
	for _, p := range z.peers {
		if !meant(p) {
			continue
		}
		code = dns.RcodeSuccess
		records = append(records, addressRecords(question, net.ParseIP(p.address))...)
		if question.Qtype == dns.TypePTR && p.Spec.Subdomain != "" {
			pointer := &dns.PTR{Hdr: recordHeader(question.Name, dns.TypePTR), Ptr: fullName(p.Pod) + "."}
			records = append(records, pointer)
		}
	}
	return records, code
}

func recordHeader(name string, recordType uint16) dns.RR_Header {
	return dns.RR_Header{Name: name, Rrtype: recordType, Class: dns.ClassINET}
}

// addressRecords returns none unless the question asks for IPv4 addresses.
func addressRecords(question dns.Question, addresses ...net.IP) (records []dns.RR) {
	if question.Qtype != dns.TypeA {
		return nil
	}
	for _, address := range addresses {
		records = append(records, &dns.A{Hdr: recordHeader(question.Name, dns.TypeA), A: address})
	}
	return records
}

func serviceName(name, namespace string) string {
	return name + "." + namespace + ".svc." + profile.ClusterDomain + "."
}

func (p peer) isNamed(name string) bool {
	reverse, _ := dns.ReverseAddr(p.address)
	if p.Spec.Subdomain != "" && (name == fullName(p.Pod)+"." || name == reverse) {
		return true
	}
	return name == strings.ReplaceAll(p.address, ".", "-")+"."+p.Namespace+".pod."+profile.ClusterDomain+"."
}

func (a *agent) peers() (peers []peer) {
	for _, w := range a.allWorkers() {
		w.mu.Lock()
		if w.state.address != "" && w.state.final == "" {
			ready := w.state.containersReady(w.pod) && gatesOpen(w.pod) && w.pod.DeletionTimestamp == nil
			peers = append(peers, peer{Pod: w.pod, address: w.state.address, ready: ready})
		}
		w.mu.Unlock()
	}
	return peers
}
