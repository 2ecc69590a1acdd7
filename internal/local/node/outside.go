package node

import (
	"context"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/miekg/dns"
)

const lookUpTimeout = 10 * time.Second

// askHost answers a question about a name outside the cluster as this machine would.
func askHost(question dns.Question) (records []dns.RR, code int) {
	ctx, cancel := context.WithTimeout(context.Background(), lookUpTimeout)
	defer cancel()
	if question.Qtype != dns.TypeA && question.Qtype != dns.TypeAAAA {
		return askNameServers(ctx, question)
	}
	// This also reads /etc/hosts. Pods have no IPv6, so of AAAA they learn only whether the name exists.
	addresses, err := net.DefaultResolver.LookupIP(ctx, "ip4", strings.TrimSuffix(question.Name, "."))
	failure, failed := errors.AsType[*net.DNSError](err)
	switch {
	case err == nil:
		return addressRecords(question, addresses...), dns.RcodeSuccess
	case failed && !failure.IsNotFound:
		return nil, dns.RcodeServerFailure
	default:
		return nil, dns.RcodeNameError
	}
}

func askNameServers(ctx context.Context, question dns.Question) (records []dns.RR, code int) {
	config, err := dns.ClientConfigFromFile("/etc/resolv.conf")
	if err != nil {
		return nil, dns.RcodeServerFailure
	}
	query := new(dns.Msg).SetQuestion(question.Name, question.Qtype).SetEdns0(dns.DefaultMsgSize, false)
	for _, server := range config.Servers {
		if reply, err := dns.ExchangeContext(ctx, query, net.JoinHostPort(server, config.Port)); err == nil {
			return reply.Answer, reply.Rcode
		}
	}
	return nil, dns.RcodeServerFailure
}
