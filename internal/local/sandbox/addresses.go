package sandbox

import "net/netip"

// Gateway is the address of the pods' name server, and its prefix their network.
var Gateway = netip.MustParsePrefix("10.244.0.1/16")
