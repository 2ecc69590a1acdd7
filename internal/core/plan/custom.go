package plan

import "k8s.io/apimachinery/pkg/runtime"

// Custom marks a resource as one that a CRD defines. It takes the function that registers the types of its API group.
func (t Typed[T]) Custom(addToScheme func(*runtime.Scheme) error) Typed[T] {
	t.AddToScheme = addToScheme
	return t
}

// IsCustom reports whether a CRD defines the resource.
func (r *Resource) IsCustom() bool { return r.AddToScheme != nil }

// Presence says whether a cluster serves a resource, and who installed it.
type Presence int

// The presences of a resource.
const (
	// Absent means that the cluster lacks the resource's CRD.
	Absent Presence = iota
	// Foreign means that another project has installed the CRD, and its controller may be running.
	Foreign
	// Present means that the resource is built in, or that Muster has installed its CRD.
	Present
)
