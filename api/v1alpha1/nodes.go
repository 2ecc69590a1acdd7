package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NodeRequest is what a gang asks of a node autoscaler. Its members have placeholder pods.
type NodeRequest struct {
	// Since is when the gang began to ask. Nodes that are no older are kept for it.
	Since metav1.Time `json:"since"`
	// Until is the deadline.
	Until metav1.Time `json:"until"`
	// Members is by pod set. It is empty once the request is withdrawn.
	// +optional
	Members map[string]string `json:"members,omitempty"`
	// OneZone is set for a gang with a hard topology. While Zone is empty, it asks for one node to learn the zone.
	// +optional
	OneZone bool `json:"oneZone,omitempty"`
	// +optional
	Zone string `json:"zone,omitempty"`
	// NodeGroups and ExcludedNodeGroups are those that the gang's queue requires.
	// +optional
	// +listType=atomic
	NodeGroups []string `json:"nodeGroups,omitempty"`
	// +optional
	// +listType=atomic
	ExcludedNodeGroups []string `json:"excludedNodeGroups,omitempty"`
	// Failures counts the requests in a row that were withdrawn.
	// +optional
	Failures int32 `json:"failures,omitempty"`
	// RetryAt is the end of the back-off that follows a withdrawal.
	// +optional
	RetryAt *metav1.Time `json:"retryAt,omitempty"`
	// Report is the latest word of an autoscaler on a placeholder, or why one could not be created.
	// +optional
	Report string `json:"report,omitempty"`
	// +optional
	ReportedAt *metav1.Time `json:"reportedAt,omitempty"`
}
