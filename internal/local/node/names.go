package node

import (
	"net"
	"slices"
	"strings"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const clusterDomain = "cluster.local"

// peer is a pod that has an address.
type peer struct {
	*corev1.Pod
	address string
	ready   bool
}

func fullName(pod *corev1.Pod) string {
	return hostname(pod) + "." + pod.Spec.Subdomain + "." + pod.Namespace + ".svc." + clusterDomain
}

// ServeDNS answers for the pods and Services of the cluster, and knows no other name.
func (a *agent) ServeDNS(w dns.ResponseWriter, query *dns.Msg) {
	reply := new(dns.Msg).SetReply(query)
	question := query.Question[0]
	reply.Authoritative = true
	reply.RecursionAvailable = true
	// The lister of a cache cannot fail.
	services, _ := a.services.List(labels.Everything())
	header := dns.RR_Header{Name: question.Name, Rrtype: question.Qtype, Class: dns.ClassINET}
	name := strings.ToLower(question.Name)
	found := slices.DeleteFunc(a.peers(), func(p peer) bool { return !p.answersTo(name, services) })
	for _, p := range found {
		if question.Qtype == dns.TypeA {
			reply.Answer = append(reply.Answer, &dns.A{Hdr: header, A: net.ParseIP(p.address)})
		} else if question.Qtype == dns.TypePTR && p.Spec.Subdomain != "" {
			reply.Answer = append(reply.Answer, &dns.PTR{Hdr: header, Ptr: fullName(p.Pod) + "."})
		}
	}
	if len(found) == 0 {
		reply.Rcode = dns.RcodeNameError
	}
	// There is no TCP to fall back on, so a large Service shows as many pods as fit.
	reply.Truncate(dns.MinMsgSize)
	reply.Truncated = false
	_ = w.WriteMsg(reply)
}

// answersTo treats every Service as headless, since there is no kube-proxy.
func (p peer) answersTo(name string, services []*corev1.Service) bool {
	reverse, _ := dns.ReverseAddr(p.address)
	inNamespace := "." + p.Namespace + ".svc." + clusterDomain + "."
	switch {
	case p.Spec.Subdomain != "" && (name == fullName(p.Pod)+"." || name == reverse):
		return true
	case name == strings.ReplaceAll(p.address, ".", "-")+"."+p.Namespace+".pod."+clusterDomain+".":
		return true
	}
	return slices.ContainsFunc(services, func(s *corev1.Service) bool {
		return s.Namespace == p.Namespace && name == s.Name+inNamespace &&
			(p.ready || s.Spec.PublishNotReadyAddresses) &&
			len(s.Spec.Selector) > 0 &&
			labels.SelectorFromSet(s.Spec.Selector).Matches(labels.Set(p.Labels))
	})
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
