package script

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
)

// Workloads stand for the custom resources of operators. Only the model serves them.
var Workloads = plan.Declare[Workload](
	schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Workload"},
	"workloads",
)

// Workload is a leader, whose task is m, and workers, whose task is w. The simulator has its operator.
type Workload struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   WorkloadSpec   `json:"spec"`
	Status WorkloadStatus `json:"status"`
}

// WorkloadSpec is what an operator is to make.
type WorkloadSpec struct {
	// Manner names the operator to imitate. Without one, the Workload is only something to own pods and groups.
	Manner string `json:"manner,omitempty"`
	// Replicas counts the leader and the workers.
	Replicas int32 `json:"replicas,omitempty"`
	// MinMember is all replicas by default.
	MinMember  int32  `json:"minMember,omitempty"`
	MinWorkers int32  `json:"minWorkers,omitempty"`
	Queue      string `json:"queue,omitempty"`
	Class      string `json:"class,omitempty"`
	// LeaderCPU is 1 by default, as that of each worker is.
	LeaderCPU int32 `json:"leaderCPU,omitempty"`
	// NoSums leaves minResources out.
	NoSums bool `json:"noSums,omitempty"`
	// SubGroupSize puts each run of so many workers in a subgroup.
	SubGroupSize int32 `json:"subGroupSize,omitempty"`
	MinSubGroups int32 `json:"minSubGroups,omitempty"`
	// NetworkTopology is that of the subgroups if there are any, and otherwise that of the group.
	NetworkTopology *scheduling.NetworkTopologySpec `json:"networkTopology,omitempty"`
	// Devices names the template of a claim for each worker.
	Devices string `json:"devices,omitempty"`
	// Launcher has a batch/v1 Job make the leader.
	Launcher bool `json:"launcher,omitempty"`
}

// WorkloadStatus is what an operator remembers.
type WorkloadStatus struct {
	// Submitted is set once a leader that is not to be replaced has been made.
	Submitted bool `json:"submitted,omitempty"`
	Finished  bool `json:"finished,omitempty"`
}

// DeepCopyObject implements runtime.Object.
func (w *Workload) DeepCopyObject() runtime.Object {
	copied := *w
	copied.ObjectMeta = *w.DeepCopy()
	return &copied
}

// createWorkload is "workload name {spec}".
func (s *Stage) createWorkload(ctx context.Context, line Line) error {
	return s.createFrom(ctx, Workloads.Resource, line.Word(0), "{spec: "+line.Body+"}")
}
