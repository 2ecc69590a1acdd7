package audit

import (
	"slices"
	"strings"
	"time"
)

const (
	// naturalLag is how far a controller's watches are taken to be behind at most, if no fault has fired.
	naturalLag = 10 * time.Second
	// faultyLag outlasts the longest back-off of client-go's watches.
	faultyLag = 75 * time.Second
	// lateWriteWindow is the fault proxy's delay of a late write, and some time for the watch to report it.
	lateWriteWindow = 2500 * time.Millisecond
)

// lag is how far behind the controller may have been. A watch does not show what another client has seen.
func (h *History) lag() time.Duration {
	if len(h.Faults) > 0 {
		return faultyLag
	}
	return naturalLag
}

// horizon is the time up to which the sender of a write had seen everything.
func (f *findings) horizon(w *Write) time.Time {
	if !w.Informed.IsZero() {
		return w.Informed
	}
	return w.At.Add(-f.lag)
}

// unseenBy reports whether the sender of a write may not have known of a change. No change is never unseen.
func (f *findings) unseenBy(w, change *Write) bool {
	return change != nil && change.At.After(f.horizon(w))
}

// sentBefore reports whether the history proves that a create was sent before another write happened.
func (w *Write) sentBefore(other *Write) bool { return !w.Sent.IsZero() && w.Sent.Before(other.At) }

// requested is when a create was sent, or else when it landed.
func (w *Write) requested() time.Time {
	if w.Sent.IsZero() {
		return w.At
	}
	return w.Sent
}

// inferSent completes a history that has no send times. Its faults show when the proxy delayed a
// create, though not of which object, so each create gets the earliest fault that could be its own.
func (h *History) inferSent() {
	if slices.ContainsFunc(h.Writes, func(w *Write) bool { return !w.Sent.IsZero() }) {
		return
	}
	delayed := those(h.Faults, func(f Fault) bool {
		return f.Name == "late-write" && strings.HasPrefix(f.Request, "create ")
	})
	for _, w := range those(h.Writes, func(w *Write) bool { return w.Change == Added }) {
		path := "/namespaces/" + w.Object.GetNamespace() + "/" + w.Resource.Plural
		i := slices.IndexFunc(delayed, func(f Fault) bool {
			return strings.HasSuffix(f.Request, path) && f.At.Before(w.At) && w.At.Sub(f.At) < lateWriteWindow
		})
		if i >= 0 {
			w.Sent = delayed[i].At
		}
	}
}
