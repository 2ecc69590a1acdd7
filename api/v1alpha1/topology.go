package v1alpha1

// TopologyRule keeps members close on the network, in one domain of a level. It names the level by at most one of
// Label, Tier and TierName. With none of them, the members are as close as the tiers allow.
type TopologyRule struct {
	// Scope ties together the members of all sets that have a rule of this scope.
	Scope string `json:"scope"`
	// SliceSize gives each run of so many members a domain for itself.
	// +optional
	SliceSize int32 `json:"sliceSize,omitempty"`
	// Required is set if the members rather wait than spread over several domains.
	// +optional
	Required bool `json:"required,omitempty"`
	// Label is a node label. The nodes that have one value of it are a domain.
	// +optional
	Label string `json:"label,omitempty"`
	// Tier is the highest tier of HyperNodes that will do.
	// +optional
	Tier *int32 `json:"tier,omitempty"`
	// TierName gives that tier by its name.
	// +optional
	TierName string `json:"tierName,omitempty"`
}

// Anchor is a node on which the job has a pod outside its gang. The members of that scope and slice stay close to it.
type Anchor struct {
	Scope string `json:"scope"`
	// +optional
	Slice int32  `json:"slice,omitempty"`
	Node  string `json:"node"`
}

// Domain is where the members of a scope are.
type Domain struct {
	Scope string `json:"scope"`
	// Slices lists those of the scope that are here. It is "0" for a scope without slices.
	Slices string `json:"slices"`
	// Level is a node label, or a tier such as "tier 1".
	Level string `json:"level"`
	// Name is that of a HyperNode, or the values of the label and of the wider ones, joined by slashes.
	Name string `json:"name"`
}
