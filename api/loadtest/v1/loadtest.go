// Package v1 has gRPC's LoadTest kind.
//
// +groupName=e2etest.grpc.io
// +kubebuilder:object:generate=true
package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

//go:generate go tool -modfile=../../../tools/go.mod controller-gen object paths=.

// GroupVersion is the API group and version of LoadTests.
var GroupVersion = schema.GroupVersion{Group: "e2etest.grpc.io", Version: "v1"}

// AddToScheme registers the kind.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &LoadTest{}, &LoadTestList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// LoadTest is one benchmark: a driver, servers and clients, each on a node of its own.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.message`,priority=1
type LoadTest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   Spec   `json:"spec"`
	Status Status `json:"status,omitzero"`
}

// LoadTestList is a list of LoadTests.
//
// +kubebuilder:object:root=true
type LoadTestList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []LoadTest `json:"items"`
}

// Spec is what to run.
type Spec struct {
	Driver  *Component `json:"driver,omitempty"`
	Servers []Worker   `json:"servers,omitempty"`
	Clients []Worker   `json:"clients,omitempty"`
	Results *Results   `json:"results,omitempty"`
	// ScenariosJSON is a grpc.testing.Scenarios message with one scenario.
	ScenariosJSON string `json:"scenariosJSON,omitempty"`
	// TimeoutSeconds and TTLSeconds both count from status.startTime.
	// +kubebuilder:validation:Minimum=1
	TimeoutSeconds int32 `json:"timeoutSeconds"`
	// +kubebuilder:validation:Minimum=1
	TTLSeconds int32 `json:"ttlSeconds"`
}

// Component is one pod of a test.
type Component struct {
	Name     *string `json:"name,omitempty"`
	Language string  `json:"language"`
	Pool     *string `json:"pool,omitempty"`
	Clone    *Clone  `json:"clone,omitempty"`
	Build    *Build  `json:"build,omitempty"`
	// Run has the main container first.
	Run []corev1.Container `json:"run"`
}

// Worker is a server or a client.
type Worker struct {
	Component   `json:",inline"`
	MetricsPort int32 `json:"metricsPort,omitempty"`
}

// Clone fetches source code into the workspace.
type Clone struct {
	Image  *string `json:"image,omitempty"`
	Repo   *string `json:"repo,omitempty"`
	GitRef *string `json:"gitRef,omitempty"`
}

// Build runs in the workspace before the main container does.
type Build struct {
	Image   *string         `json:"image,omitempty"`
	Command []string        `json:"command,omitempty"`
	Args    []string        `json:"args,omitempty"`
	Env     []corev1.EnvVar `json:"env,omitempty"`
}

// Results is where the driver uploads to.
type Results struct {
	BigQueryTable *string `json:"bigQueryTable,omitempty"`
}

// State is where a test stands.
type State string

// The states of a test.
const (
	Initializing State = "Initializing"
	Running      State = "Running"
	Succeeded    State = "Succeeded"
	Errored      State = "Errored"
)

// Final reports whether a test stays in this state for good.
func (s State) Final() bool { return s == Succeeded || s == Errored }

// The reasons of a state.
const (
	PodsMissing           = "PodsMissing"
	TimeoutErrored        = "TimeoutErrored"
	InitContainerError    = "InitContainerError"
	ContainerError        = "ContainerError"
	FailedSettingDefaults = "FailedSettingDefaults"
	PoolError             = "PoolError"
	ConfigurationError    = "ConfigurationError"
	KubernetesError       = "KubernetesError"
)

// Status is how a test is doing.
type Status struct {
	State     State        `json:"state"`
	Reason    string       `json:"reason,omitempty"`
	Message   string       `json:"message,omitempty"`
	StartTime *metav1.Time `json:"startTime,omitempty"`
	StopTime  *metav1.Time `json:"stopTime,omitempty"`
	// Cause is why an unfinished test waits. It is Muster's addition, and Message has the same text.
	Cause Cause `json:"cause,omitzero"`
}

// Cause is why a test cannot make progress.
type Cause struct {
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

// The labels of a test's pods. PoolLabel is that of nodes too.
const (
	RoleLabel      = "loadtest-role"
	ComponentLabel = "loadtest-component"
	PoolLabel      = "pool"
)

// The values of RoleLabel.
const (
	DriverRole = "driver"
	ServerRole = "server"
	ClientRole = "client"
)
