package sim

import (
	"context"
	"time"

	"muster.dev/muster/test/model"
	"muster.dev/muster/test/script"
)

// NewFrom returns a world whose controller starts at the given time, on objects that a real cluster has stored.
// They must include the namespace.
func NewFrom(objects []script.Found, namespace string, now time.Time) *World {
	w := &World{now: now}
	server := model.New(w.clock)
	for _, o := range objects {
		server.Load(o.Resource, o.Object)
	}
	return w.start(context.Background(), server, namespace)
}
