package tracking

import "strings"

// Reason is why a job cannot make progress. Statuses store these values, so none may be renamed.
type Reason string

// These reasons are about a write that keeps failing.
const (
	// FailedCreate means that the server refuses a create, or has erred on it for some time.
	FailedCreate Reason = "FailedCreate"
	// FailedWrite means the same for any other write.
	FailedWrite Reason = "FailedWrite"
	// Conflict means that a write keeps losing to another writer.
	Conflict Reason = "Conflict"
)

// These reasons narrow FailedCreate down. Blocker.Cause returns them.
const (
	// QuotaExceeded means that a ResourceQuota has no room for the object.
	QuotaExceeded Reason = "QuotaExceeded"
	// RequestsMissing means that a ResourceQuota demands requests or limits that the pod does not set.
	RequestsMissing Reason = "RequestsMissing"
	// PodSecurity means that the namespace's Pod Security level forbids the pod.
	PodSecurity Reason = "PodSecurity"
)

// These reasons are about the job itself.
const (
	// InvalidSpec means that the spec breaks a rule which the job's CRD did not enforce.
	InvalidSpec Reason = "InvalidSpec"
	// Unreadable means that the spec does not decode.
	Unreadable Reason = "Unreadable"
	// Unsupported means that the job has a constraint which Muster cannot honour.
	Unsupported Reason = "Unsupported"
	// UnknownLedgerVersion means that a later release of Muster has run the job.
	UnknownLedgerVersion Reason = "UnknownLedgerVersion"
	// NameTaken means that an object which the job does not own has a name that the job needs.
	NameTaken Reason = "NameTaken"
	// PodTerminating means that an earlier pod has to go before its successor can be created.
	PodTerminating Reason = "PodTerminating"
	// DependsOn means that some of the job's pods wait until others are ready.
	DependsOn Reason = "DependsOn"
	// NoPool means that no node is in a pool which the job needs.
	NoPool Reason = "NoPool"
)

// These reasons are about the job's gang. A Gang's status may give others.
const (
	// NoGangs means that the cluster lacks the CRDs of gangs and queues.
	NoGangs Reason = "NoGangs"
	// NoRoom means that the pods do not fit on the nodes.
	NoRoom Reason = "NoRoom"
	// Queued means that another gang goes first.
	Queued Reason = "Queued"
	// NoQueue means that the queue does not exist, or cannot be read.
	NoQueue Reason = "NoQueue"
	// QueueClosed means that the queue admits no gangs.
	QueueClosed Reason = "QueueClosed"
	// QueueLimit means that the gang would take its queue above the queue's capability.
	QueueLimit Reason = "QueueLimit"
	// Quota means that a ResourceQuota has no room for the whole gang.
	Quota Reason = "Quota"
	// NoPriorityClass means that the gang's PriorityClass does not exist.
	NoPriorityClass Reason = "NoPriorityClass"
	// Refused means that the API server has refused a dry run of the gang's pods.
	Refused Reason = "Refused"
	// Volume means that a claim keeps the gang from every node.
	Volume Reason = "Volume"
	// Device means that a device claim, or its template, class or selector, keeps the gang from every node.
	Device Reason = "Device"
	// Topology means that no node is in a domain of a level that the gang requires.
	Topology Reason = "Topology"
	// Unlisted means that the controller cannot list a resource that admission needs.
	Unlisted Reason = "Unlisted"
	// Provisioning means that the gang has room, and that its pods wait for their volumes or device claims.
	Provisioning Reason = "Provisioning"
	// ForeignGate means that the gang has room, and that a pod has another controller's scheduling gate.
	ForeignGate Reason = "ForeignGate"
	// NodeRefused means that a kubelet has turned a pod away, and that its successor has no other node yet.
	NodeRefused Reason = "NodeRefused"
	// TakenBack means that the gang has lost its room, and will queue again.
	TakenBack Reason = "TakenBack"
	// BadQueue means that the queue has no way to the root of the tree, or that nobody can tell who may use it.
	BadQueue Reason = "BadQueue"
	// QueueForbidden means that the queue is not for the gang's namespace.
	QueueForbidden Reason = "QueueForbidden"
	// AwaitsNodes means that the gang has asked an autoscaler for nodes.
	AwaitsNodes Reason = "AwaitsNodes"
	// NodesOverdue means that they did not come, and that the gang waits before it asks again.
	NodesOverdue Reason = "NodesOverdue"
	// Evicting means that the gang has a claim, and waits for its victims to stop.
	Evicting Reason = "Evicting"
	// Evicted means that another gang has taken the gang's room, or some of it.
	Evicted Reason = "Evicted"
	// Preempted means that the scheduler has deleted one of the gang's pods for a pod of higher priority.
	Preempted Reason = "Preempted"
)

// These reasons are about a PodGroup.
const (
	// AwaitsPods means that the group is admitted on sums, and that its minimum has yet to be made and bound.
	AwaitsPods Reason = "AwaitsPods"
	// PodsMissing means that the group has fewer pods than its minimum.
	PodsMissing Reason = "PodsMissing"
	// NotGated means that a pod still names Volcano's scheduler, because no admission policy has gated it.
	NotGated Reason = "NotGated"
)

// IsFailedEffect reports whether the reason is about a write that keeps failing.
func (r Reason) IsFailedEffect() bool { return r == FailedCreate || r == FailedWrite || r == Conflict }

// Cause returns the most exact reason for a blocker.
//
// The API server reports each of these refusals as a plain Forbidden, and tells them apart only in its
// message. This is the one place that reads those words.
func (b Blocker) Cause() Reason {
	switch {
	case strings.Contains(b.Message, "failed quota: ") && strings.Contains(b.Message, "must specify"):
		return RequestsMissing
	case strings.Contains(b.Message, "exceeded quota"):
		return QuotaExceeded
	case strings.Contains(b.Message, "violates PodSecurity"):
		return PodSecurity
	default:
		return b.Reason
	}
}
