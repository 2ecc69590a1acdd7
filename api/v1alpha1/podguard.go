package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PodGuard keeps drains from taking too many nodes of a static pod or DaemonSet at once.
// It runs an idle guard pod beside each of those operands, and a disruption budget over the guards.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Nodes,type=integer,JSONPath=`.status.nodes`
// +kubebuilder:printcolumn:name=Ready,type=integer,JSONPath=`.status.readyGuards`
// +kubebuilder:printcolumn:name=Minimum,type=integer,JSONPath=`.status.minAvailable`
// +kubebuilder:printcolumn:name=Degraded,type=string,JSONPath=`.status.conditions[?(@.type=="Degraded")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type PodGuard struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   PodGuardSpec   `json:"spec"`
	Status PodGuardStatus `json:"status,omitzero"`
}

// PodGuardList is a list of PodGuards.
//
// +kubebuilder:object:root=true
type PodGuardList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PodGuard `json:"items"`
}

// PodGuardSpec says what to guard.
type PodGuardSpec struct {
	// Selector finds the operands, in the PodGuard's namespace.
	// +kubebuilder:validation:XValidation:rule="(has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0)",message="the selector must not be empty"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="the selector cannot be changed"
	Selector metav1.LabelSelector `json:"selector"`
	// NodeSelector finds the nodes that should run an operand. An empty one finds all.
	NodeSelector map[string]string `json:"nodeSelector"`
	Probe        GuardProbe        `json:"probe"`
	// MaxUnavailable is how many of those nodes may be without a Ready guard.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +optional
	MaxUnavailable *int32 `json:"maxUnavailable,omitempty"`
	// MinAvailable is a floor, such as a quorum, that holds even if Node objects disappear.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MinAvailable int32 `json:"minAvailable,omitempty"`
	// +kubebuilder:default=IfHealthyBudget
	// +kubebuilder:validation:Enum=IfHealthyBudget;AlwaysAllow
	// +optional
	UnhealthyPodEvictionPolicy policyv1.UnhealthyPodEvictionPolicyType `json:"unhealthyPodEvictionPolicy,omitempty"`
	// Image must idle until it is stopped. The default is Kubernetes' pause image.
	// +optional
	Image string `json:"image,omitempty"`
	// PriorityClassName is system-cluster-critical by default.
	// +optional
	PriorityClassName string `json:"priorityClassName,omitempty"`
	// Resources are requests of 10m CPU and 5Mi by default.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`
	// DegradedAfter is how long a problem may last before Degraded is set. The default is 10m.
	// +optional
	DegradedAfter *metav1.Duration `json:"degradedAfter,omitempty"`
}

// ProbeTarget is where the kubelet finds an operand.
type ProbeTarget string

// The targets of a probe.
const (
	PodIP    ProbeTarget = "PodIP"
	Loopback ProbeTarget = "Loopback"
)

// GuardProbe makes a guard Ready while its operand is healthy.
//
// +kubebuilder:validation:XValidation:rule="has(self.httpGet) != has(self.tcpSocket)",message="a probe needs either httpGet or tcpSocket"
type GuardProbe struct {
	// +kubebuilder:default=PodIP
	// +kubebuilder:validation:Enum=PodIP;Loopback
	// +optional
	Target ProbeTarget `json:"target,omitempty"`
	// +optional
	HTTPGet *HTTPProbe `json:"httpGet,omitempty"`
	// +optional
	TCPSocket *TCPProbe `json:"tcpSocket,omitempty"`
	// PeriodSeconds is 5 by default.
	// +kubebuilder:validation:Minimum=1
	// +optional
	PeriodSeconds int32 `json:"periodSeconds,omitempty"`
	// TimeoutSeconds is 5 by default.
	// +kubebuilder:validation:Minimum=1
	// +optional
	TimeoutSeconds int32 `json:"timeoutSeconds,omitempty"`
	// FailureThreshold is 3 by default.
	// +kubebuilder:validation:Minimum=1
	// +optional
	FailureThreshold int32 `json:"failureThreshold,omitempty"`
	// SuccessThreshold is 1 by default.
	// +kubebuilder:validation:Minimum=1
	// +optional
	SuccessThreshold int32 `json:"successThreshold,omitempty"`
}

// TCPProbe opens a connection.
type TCPProbe struct {
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port"`
}

// HTTPProbe makes a request.
type HTTPProbe struct {
	TCPProbe `json:",inline"`
	// +kubebuilder:validation:Enum=HTTP;HTTPS
	// +optional
	Scheme corev1.URIScheme `json:"scheme,omitempty"`
	// +optional
	Path string `json:"path,omitempty"`
}

// The conditions of a PodGuard.
const (
	// GuardReady is true when every node has a Ready guard.
	GuardReady = "Ready"
	// GuardDegraded is true when a problem has outlasted degradedAfter.
	GuardDegraded = "Degraded"
)

// PodGuardStatus is how well the operands are guarded.
type PodGuardStatus struct {
	ObservedGeneration int64 `json:"observedGeneration"`
	Nodes              int32 `json:"nodes"`
	Guards             int32 `json:"guards"`
	ReadyGuards        int32 `json:"readyGuards"`
	// MinAvailable is that of the disruption budget.
	MinAvailable int32 `json:"minAvailable"`
	// Problems are ordered by object. Only the 100 oldest are listed.
	// +optional
	Problems []GuardProblem `json:"problems,omitempty"`
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// GuardProblem is something that keeps a node from being guarded.
type GuardProblem struct {
	// Object is the node, guard or budget, such as "Node worker-1".
	Object  string      `json:"object"`
	Reason  string      `json:"reason"`
	Message string      `json:"message"`
	Since   metav1.Time `json:"since"`
}
