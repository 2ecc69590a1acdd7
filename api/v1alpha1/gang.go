package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Gang is a job's request for room, and the answer. Only Muster writes Gangs.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Queue,type=string,JSONPath=`.spec.queue`
// +kubebuilder:printcolumn:name=Size,type=integer,JSONPath=`.spec.size`
// +kubebuilder:printcolumn:name=Minimum,type=integer,JSONPath=`.spec.minimum`
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Cause,type=string,JSONPath=`.status.message`
type Gang struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   GangSpec   `json:"spec"`
	Status GangStatus `json:"status,omitzero"`
}

// GangList is a list of Gangs.
//
// +kubebuilder:object:root=true
type GangList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Gang `json:"items"`
}

// GangSpec is what a job wants.
type GangSpec struct {
	Queue string `json:"queue"`
	// +optional
	PriorityClassName string `json:"priorityClassName,omitempty"`
	// QueuedAt is the gang's age in its queue. A job keeps it over restarts.
	QueuedAt metav1.Time `json:"queuedAt"`
	// ExpectedSeconds is how long the gang will run, or 0 if that is unknown.
	// +optional
	ExpectedSeconds int32 `json:"expectedSeconds,omitempty"`
	// Size and Minimum count the members and the required members of all pod sets.
	Size    int32 `json:"size"`
	Minimum int32 `json:"minimum"`
	// +listType=map
	// +listMapKey=name
	PodSets []PodSet `json:"podSets"`
}

// PodSet is a number of like pods. Its members are numbers, listed as in "0-3,7". A member has one pod at a time.
type PodSet struct {
	Name string `json:"name"`
	// Template has only the fields that decide where a pod fits.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Template corev1.PodTemplateSpec `json:"template"`
	// +optional
	Members string `json:"members,omitempty"`
	// Required are the members without which the gang does not start.
	// +optional
	Required string `json:"required,omitempty"`
	// GroupSize makes each run of so many members get room together or not at all.
	// +optional
	GroupSize int32 `json:"groupSize,omitempty"`
	// Requests is the least size of a seat. An earlier Gang has found that the real pods are larger than the template.
	// +optional
	Requests corev1.ResourceList `json:"requests,omitempty"`
	// Deferred keeps the set's room while its pods are not to be created yet.
	// +optional
	Deferred bool `json:"deferred,omitempty"`
}

// GangState is where a gang stands.
type GangState string

// The states of a gang.
const (
	GangWaiting  GangState = "Waiting"
	GangStarting GangState = "Starting"
	GangRunning  GangState = "Running"
	// GangTakenBack is final. The job stops the pods, and asks again with a new Gang.
	GangTakenBack GangState = "TakenBack"
)

// GangStatus is what a gang has been given.
type GangStatus struct {
	// +optional
	State GangState `json:"state,omitempty"`
	// Reason and Message say why members have no room, or why the gang was taken back.
	// +optional
	Reason string `json:"reason,omitempty"`
	// +optional
	Message string `json:"message,omitempty"`
	// Reserved is set on the waiting gang that no other may delay.
	// +optional
	Reserved bool `json:"reserved,omitempty"`
	// PlacedAt is when the required members got their room.
	// +optional
	PlacedAt *metav1.Time `json:"placedAt,omitempty"`
	// IncompleteSince is since when a placed gang has lacked room or pods for a required member.
	// +optional
	IncompleteSince *metav1.Time `json:"incompleteSince,omitempty"`
	// +optional
	// +listType=map
	// +listMapKey=name
	PodSets []PodSetStatus `json:"podSets,omitempty"`
}

// PodSetStatus is the room of a pod set.
type PodSetStatus struct {
	Name string `json:"name"`
	// Seats lists, by node, the members that have room there.
	// +optional
	Seats map[string]string `json:"seats,omitempty"`
	// Requests is the size of each seat.
	// +optional
	Requests corev1.ResourceList `json:"requests,omitempty"`
	// Released is set, for good, before the first pod of the set is ungated.
	// +optional
	Released bool `json:"released,omitempty"`
}
