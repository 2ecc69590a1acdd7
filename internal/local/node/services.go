package node

import (
	"hash/crc32"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/endpointslice"
	"k8s.io/kubernetes/pkg/kubelet/envvars"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/local/profile"
	"muster.dev/muster/internal/local/router"
)

// serviceList has the Services of the cluster.
type serviceList struct{ stored corelisters.ServiceLister }

// all does not wait for the API server's own Service, which that makes only after it has become ready.
func (l *serviceList) all() []*corev1.Service {
	// The lister of a cache cannot fail.
	services, _ := l.stored.List(labels.Everything())
	return append(slices.DeleteFunc(services, isAPIService), apiServiceAt(profile.APIService))
}

const apiServiceName = "kubernetes"

func isAPIService(s *corev1.Service) bool {
	return s.Namespace == metav1.NamespaceDefault && s.Name == apiServiceName
}

func apiServiceAt(address netip.AddrPort) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: apiServiceName},
		Spec: corev1.ServiceSpec{
			ClusterIP: address.Addr().String(),
			Ports:     []corev1.ServicePort{{Name: "https", Protocol: corev1.ProtocolTCP, Port: int32(address.Port())}},
		},
	}
}

// serviceVariables name only the Services that the pod can reach.
func (h *hostRuntime) serviceVariables(pod *corev1.Pod) variables {
	var linked []*corev1.Service
	switch {
	case h.Trusted:
		// With these variables, a client would pair the local server with a token that this machine has mounted.
		return variables{}
	case h.HostNetwork:
		linked = append(linked, apiServiceAt(h.APIServer))
	default:
		links := ptr.Deref(pod.Spec.EnableServiceLinks, corev1.DefaultEnableServiceLinks)
		linked = slices.DeleteFunc(h.services.all(), func(s *corev1.Service) bool {
			return !isAPIService(s) && (!links || s.Namespace != pod.Namespace)
		})
	}
	env := variables{}
	for _, variable := range envvars.FromServices(linked) {
		env.setDefault(variable.Name, variable.Value)
	}
	return env
}

// serves reports whether the pod is a ready endpoint of a Service.
func (p peer) serves(s *corev1.Service) bool {
	return s.Namespace == p.Namespace && (p.ready || s.Spec.PublishNotReadyAddresses) &&
		len(s.Spec.Selector) > 0 && labels.SelectorFromSet(s.Spec.Selector).Matches(labels.Set(p.Labels))
}

// pickEndpoint returns the address and port of a pod for a flow to a Service, as kube-proxy would.
func pickEndpoint(flow router.Flow, services []*corev1.Service, peers []peer) (endpoint string, found bool) {
	address := flow.To.Addr().String()
	at := slices.IndexFunc(services, func(s *corev1.Service) bool { return s.Spec.ClusterIP == address })
	if at < 0 {
		return "", false
	}
	service := services[at]
	var endpoints []string
	for _, port := range service.Spec.Ports {
		if port.Port == int32(flow.To.Port()) && strings.EqualFold(string(port.Protocol), flow.Network) {
			endpoints = endpointsOf(service, port, peers)
		}
	}
	switch {
	case len(endpoints) == 0:
		return "", false
	case service.Spec.SessionAffinity == corev1.ServiceAffinityClientIP:
		return endpoints[crc32.ChecksumIEEE(flow.From.AsSlice())%uint32(len(endpoints))], true
	default:
		return endpoints[rand.IntN(len(endpoints))], true
	}
}

func endpointsOf(service *corev1.Service, port corev1.ServicePort, peers []peer) (endpoints []string) {
	for _, p := range peers {
		if !p.serves(service) {
			continue
		}
		if target, err := endpointslice.FindPort(p.Pod, &port); err == nil {
			endpoints = append(endpoints, net.JoinHostPort(p.address, strconv.Itoa(target)))
		}
	}
	slices.Sort(endpoints)
	return endpoints
}
