package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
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
	// TakeBacks counts the job's Gangs that were taken back just before this one. Each doubles the time
	// that the pods may wait for volumes or for other controllers' gates.
	// +optional
	TakeBacks int32 `json:"takeBacks,omitempty"`
	// Refusals are nodes that have turned the job's pods away. For an hour, they are used only if no others will do.
	// +optional
	// +listType=atomic
	Refusals []NodeRefusal `json:"refusals,omitempty"`
	// NeverEvicts is set if a pod of the job has the preemptionPolicy Never.
	// +optional
	NeverEvicts bool `json:"neverEvicts,omitempty"`
	// EvictionChain counts the evictions in a row that led to the job's latest, each for a victim of the one before.
	// A long chain ends here, so that evictions cannot go round in a circle.
	// +optional
	EvictionChain int32 `json:"evictionChain,omitempty"`
	// Pools is set if each pod takes a whole node, so that a shortage is best told in nodes.
	// +optional
	Pools *NodePools `json:"pools,omitempty"`
	// Group is set for the gang of a PodGroup. It has no pod sets until the pods of its minimum exist.
	// +optional
	Group *GroupRequest `json:"group,omitempty"`
	// Anchors are for a job with a topology that has running pods outside the gang.
	// +optional
	// +listType=atomic
	Anchors []Anchor `json:"anchors,omitempty"`
}

// GroupRequest is what a PodGroup wants beside seats.
type GroupRequest struct {
	// Owner is the controller of the PodGroup, if it has one.
	// +optional
	Owner types.UID `json:"owner,omitempty"`
	// MinMember is the group's minimum, which may include pods outside the gang. It never grows once that is placed.
	// +optional
	MinMember int32 `json:"minMember,omitempty"`
	// Sums is the least that the gang counts as using, on whichever nodes. It never grows while the gang holds it.
	// +optional
	Sums corev1.ResourceList `json:"sums,omitempty"`
}

// NodeRefusal is the latest time that a node's kubelet, or the scheduler, turned one of a job's pods away.
type NodeRefusal struct {
	Node string      `json:"node"`
	At   metav1.Time `json:"at"`
	// Serial counts the job's refusals from 1.
	Serial int32 `json:"serial"`
	// Broken is set if the kubelet failed for another cause than a lack of room.
	// +optional
	Broken bool `json:"broken,omitempty"`
}

// NodePools has the words for a shortage of whole nodes.
type NodePools struct {
	// Label is the node label whose value names a pool.
	Label string `json:"label"`
	// Subject is what needs the nodes, such as "the test".
	Subject string `json:"subject"`
}

// PodSet is a number of like pods. Its members are numbers, listed as in "0-3,7". A member has one pod at a time.
type PodSet struct {
	Name string `json:"name"`
	// Template is a pod as the API server would store it, with only the fields that decide where it fits.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Template corev1.PodTemplateSpec `json:"template"`
	// SampleHash identifies the pod from which a dry run has made the template.
	// +optional
	SampleHash string `json:"sampleHash,omitempty"`
	// Refusal is why the API server refused that dry run. The template then lacks what admission plugins add.
	// +optional
	Refusal string `json:"refusal,omitempty"`
	// RefusedAt is when the server gave those words.
	// +optional
	RefusedAt *metav1.Time `json:"refusedAt,omitempty"`
	// RefusedUnder has the versions of the namespace's ResourceQuotas at the latest refusal by one of them.
	// +optional
	RefusedUnder string `json:"refusedUnder,omitempty"`
	// +optional
	Members string `json:"members,omitempty"`
	// Required are the members without which the gang does not start.
	// +optional
	Required string `json:"required,omitempty"`
	// GroupSize makes each run of so many members get room together or not at all.
	// +optional
	GroupSize int32 `json:"groupSize,omitempty"`
	// Requests is the least size of a seat. An earlier Gang has found the real pods larger than the template.
	// +optional
	Requests corev1.ResourceList `json:"requests,omitempty"`
	// Deferred keeps the set's room while its pods are not to be created yet.
	// +optional
	Deferred bool `json:"deferred,omitempty"`
	// Evictable is set if the job lets the set's pods be evicted. A gang goes whole only if all its sets do.
	// +optional
	Evictable bool `json:"evictable,omitempty"`
	// Pods is for the gang of a PodGroup. It has the UID of each member's pod, by number, or "" if there is none.
	// +optional
	// +listType=atomic
	Pods []types.UID `json:"pods,omitempty"`
	// Subgroup ties sets together. Their members above the minimum get room together or not at all.
	// +optional
	Subgroup string `json:"subgroup,omitempty"`
	// Topology has the rules that keep the members close, the widest first.
	// +optional
	// +listType=atomic
	Topology []TopologyRule `json:"topology,omitempty"`
	// TopologyError is why the annotations of the pods give no rules. The gang then gets no more seats.
	// +optional
	TopologyError string `json:"topologyError,omitempty"`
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
	// Reserved is set on a waiting gang that those behind it may not delay.
	// +optional
	Reserved bool `json:"reserved,omitempty"`
	// ReservedRank orders the gangs that are reserved, the lowest first.
	// +optional
	ReservedRank int32 `json:"reservedRank,omitempty"`
	// AdmittedAt is when the gang of a PodGroup was told to come with its pods, or was placed.
	// +optional
	AdmittedAt *metav1.Time `json:"admittedAt,omitempty"`
	// HoldsSums is set while the sums of such a gang are kept for it, in its queue and in the cluster's totals.
	// +optional
	HoldsSums bool `json:"holdsSums,omitempty"`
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
	// Domains are where the members with a topology have their room.
	// +optional
	// +listType=atomic
	Domains []Domain `json:"domains,omitempty"`
	// Unseated is what the gang's pods use that run on without a seat, because later pods are larger.
	// +optional
	Unseated corev1.ResourceList `json:"unseated,omitempty"`
	// HeededRefusal is the serial of the latest refusal whose node has lost its idle seats.
	// +optional
	HeededRefusal int32 `json:"heededRefusal,omitempty"`
	// RefusedNodes are those to which the scheduler would not bind the pods of a gang that was taken back.
	// +optional
	// +listType=atomic
	RefusedNodes []string `json:"refusedNodes,omitempty"`
	// Claim is set while a waiting gang is owed the room of others that are being evicted for it.
	// +optional
	Claim *Claim `json:"claim,omitempty"`
	// Evictions say which claims have taken room from this gang, the newest last.
	// +optional
	// +listType=atomic
	Evictions []Eviction `json:"evictions,omitempty"`
	// NodeRequest is set while the gang asks an autoscaler for nodes, or has done so in vain.
	// +optional
	NodeRequest *NodeRequest `json:"nodeRequest,omitempty"`
	// KeepsNodes is set if the gang was placed in a queue that autoscales. A seat whose pod has to wait then has a
	// placeholder, since an autoscaler would take the node for empty.
	// +optional
	KeepsNodes bool `json:"keepsNodes,omitempty"`
	// Stamp is "LEADER/VERSION". A leader writes it if it may not write the Gang's annotations.
	// +optional
	Stamp string `json:"stamp,omitempty"`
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
