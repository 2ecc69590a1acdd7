package profile

import "net/netip"

// ClusterDomain ends the name of every Service.
const ClusterDomain = "cluster.local"

var (
	// ServiceRange has the cluster addresses of Services.
	ServiceRange = netip.MustParsePrefix("10.96.0.0/16")
	// APIService is where pods find the API server, which takes the first address of the range for itself.
	APIService = netip.AddrPortFrom(ServiceRange.Addr().Next(), 443)
	// APINames are the names of APIService.
	APINames = []string{
		"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc." + ClusterDomain,
	}
)

// SharesNetwork reports whether pods run, and do so on this machine's network.
func (o Options) SharesNetwork() bool { return o.Simulation == nil && (o.Trusted || o.HostNetwork) }
