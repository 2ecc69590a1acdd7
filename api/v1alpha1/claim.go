package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Claim is a waiting gang's right to room that others are to leave. It is stored before any of them is touched.
type Claim struct {
	// ID differs between any two claims.
	ID string      `json:"id"`
	At metav1.Time `json:"at"`
	// PodSets has the seats that the gang's minimum will take. No other gang gets that room.
	// +listType=map
	// +listMapKey=name
	PodSets []PodSetStatus `json:"podSets"`
	// +listType=atomic
	Victims []Victim `json:"victims"`
}

// EvictionCause is the right by which one gang evicts another.
type EvictionCause string

// The causes of an eviction.
const (
	// Reclaim takes back what another queue has borrowed.
	Reclaim EvictionCause = "Reclaim"
	// Preempt takes room from a lower priority in the same queue.
	Preempt EvictionCause = "Preempt"
)

// Victim is a Gang that is to be evicted, whole or in part.
type Victim struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
	// ResourceVersion is the only version of the Gang that may be evicted for the claim.
	ResourceVersion string        `json:"resourceVersion"`
	Job             string        `json:"job"`
	Cause           EvictionCause `json:"cause"`
	// Members lists, by pod set, members above the minimum. Without any, the gang goes whole.
	// +optional
	Members map[string]string `json:"members,omitempty"`
}

// Eviction is a victim's record of a claim. Storing it is what evicts the gang.
type Eviction struct {
	ClaimID string        `json:"claimID"`
	At      metav1.Time   `json:"at"`
	Cause   EvictionCause `json:"cause"`
	// Claimant is the job that takes the room, as "NAMESPACE/NAME".
	Claimant      string `json:"claimant"`
	ClaimantQueue string `json:"claimantQueue"`
	// Members lists, by pod set, the members above the minimum that are evicted. Without any, the gang goes whole.
	// +optional
	Members map[string]string `json:"members,omitempty"`
	// Chain is one more than the claimant's evictionChain.
	// +optional
	Chain int32 `json:"chain,omitempty"`
	// Done is set once those members have lost their seats, and their job has been asked to stop their pods.
	// +optional
	Done bool `json:"done,omitempty"`
}
