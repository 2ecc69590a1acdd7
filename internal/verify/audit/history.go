package audit

import (
	"time"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/podlog"
)

// Resources are those whose writes a history holds.
var Resources = []*plan.Resource{
	plan.Jobs.Resource,
	plan.Pods.Resource,
	plan.Nodes.Resource,
	plan.Gangs.Resource,
	plan.Queues.Resource,
	plan.VolcanoJobs.Resource,
	plan.Commands.Resource,
	plan.PodGuards.Resource,
	plan.LoadTests.Resource,
	plan.Namespaces.Resource,
	plan.PriorityClasses.Resource,
	plan.Claims.Resource,
	plan.StorageClasses.Resource,
	plan.PodGroups.Resource,
	cronJobs.Resource,
	jobFlows.Resource,
	jobSetResource.Resource,
	plan.HyperNodes.Resource,
	plan.DeviceClasses.Resource,
	plan.ResourceSlices.Resource,
	plan.ResourceClaims.Resource,
	plan.ResourceClaimTemplates.Resource,
	plan.DeviceTaintRules.Resource,
}

// History is what happened on an API server.
type History struct {
	// Writes are in the order in which the server stored them.
	Writes []*Write
	Faults []Fault
	// Logs are the last lines of each container.
	Logs []podlog.Tail
	End  End
}

// Write is one change to one object.
type Write struct {
	At       time.Time
	Change   Change
	Resource *plan.Resource
	// Object is the state after the write, or the last state before a removal.
	Object plan.Object
	// ByController is set on a pod's deletion if the controller under audit asked for it.
	ByController bool
	// Sent is when the controller sent the create that added the object, if that is known.
	Sent time.Time
	// Informed is the time up to which the controller had seen every write when it decided on this one.
	// Only a simulation knows that, so it is not saved.
	Informed time.Time
}

// Change is what a write did.
type Change string

// The changes of a write.
const (
	// Listed stands for all that happened to an object before the history began.
	Listed   Change = "listed"
	Added    Change = "added"
	Modified Change = "modified"
	Removed  Change = "removed"
)

// Fault is one injected fault.
type Fault struct {
	At      time.Time `json:"at"`
	Name    string    `json:"name"`
	Request string    `json:"request,omitempty"`
}

// End is how a history ends.
type End struct {
	At time.Time `json:"at"`
	// Settled is set if faults had stopped and the controller had had time to finish,
	// which the promises of liveness need.
	Settled bool `json:"settled"`
}
