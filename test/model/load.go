package model

import (
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/verify/audit"
)

// Load stores an object as another server had it, with its UID, times and status, which a create would reset.
func (s *Server) Load(resource *plan.Resource, obj plan.Object) {
	client{Server: s, manager: "restore"}.store(resource, clone(obj))
	s.changes[len(s.changes)-1].Change = audit.Listed
}
