package why

import (
	"cmp"
	"strings"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

const (
	adviceForRoom    = "ask for less, add nodes, or wait for other work to end"
	adviceForQuota   = "ask for less, raise the quota, or wait for other pods of the namespace to end"
	adviceForLimit   = "ask for less, use another queue, or have the spec.capability or guarantees changed"
	adviceForEvicted = "wait, since it gets room again in its turn and has lost no retry"
	adviceForWrite   = "remove what refuses the write, such as an admission policy, a webhook or a full annotation; " +
		"Muster keeps trying, and 'muster doctor' checks its rights"
)

// blockerAdvice says what would help a job that waits, by the reason of the job or of its Gang.
var blockerAdvice = map[tracking.Reason]string{
	tracking.NoRoom:         adviceForRoom,
	tracking.Queued:         "wait, or give the job a higher priority; 'muster queues' shows who is ahead",
	tracking.QueueLimit:     "wait for other work to end, " + adviceForLimit,
	tracking.QueueClosed:    "open the queue, or use another",
	tracking.NoQueue:        "create the queue, or use one that 'muster queues' shows",
	tracking.BadQueue:       "use another queue, or have this one corrected; 'muster queues' shows its problems",
	tracking.QueueForbidden: "use another queue, or have the namespace added to this one's muster.dev/namespaces",
	tracking.Evicting: "wait, since the room is the job's once its victims have stopped; " +
		"if a pod is overdue, look at its node",
	tracking.Evicted:         adviceForEvicted,
	tracking.Preempted:       "wait, since the pod is replaced; a higher priorityClassName would protect it",
	tracking.NoGangs:         "run 'muster install', which adds the CRDs of gangs and queues",
	tracking.NoPool:          "label nodes for that pool, or name a pool that exists",
	tracking.Quota:           adviceForQuota,
	tracking.NoPriorityClass: "create the PriorityClass, or name one that 'kubectl get priorityclasses' shows",
	tracking.Volume:          "create the claim or a volume for it, or check its StorageClass and access modes",
	tracking.ForeignGate:     "have the owner of that scheduling gate remove it, or take it out of the template",
	tracking.Refused:         "change the pod template, or the policy, LimitRange or webhook that refuses it",
	tracking.Provisioning:    "wait; if it takes long, look at the claim's events and at its provisioner",
	tracking.Unlisted:        "run 'muster doctor', which names the rights that the controller lacks",
	tracking.NodeRefused:     "wait, since the next try avoids that node; if it recurs, look at the kubelet",
	gang.NotBound:            adviceForBinding,
	tracking.TakenBack:       adviceForBinding,

	tracking.QuotaExceeded:   adviceForQuota,
	tracking.RequestsMissing: "give every container the requests and limits that the quota names",
	tracking.PodSecurity:     "give the pods the securityContext that the namespace's Pod Security level asks for",
	tracking.FailedWrite:     adviceForWrite,
	tracking.Conflict:        "stop the other controller or tool that keeps writing the object",

	tracking.NameTaken:            "delete the object that has the name, or rename the job",
	tracking.UnknownLedgerVersion: "run the release of Muster that started the job, or a later one",
}

const adviceForBinding = "wait, since the gang queues again by itself; if it keeps happening, " +
	"read the scheduler's and kubelets' words in 'kubectl get events'"

// adviceOn prefers the exact cause of a refusal to the reason that a status stores for all refusals.
func adviceOn(blocker tracking.Blocker) string {
	if AwaitsMinRuntime(blocker) {
		return "wait until those gangs have run for their queue's muster.dev/min-runtime, or have that lowered"
	}
	return cmp.Or(adviceToVictim(blocker.Reason, blocker.Message), blockerAdvice[blocker.Cause()])
}

// adviceToVictim is for a job that has had room, and only has to wait for it again. It returns "" for any other.
// The reason is that of what the job lacks now, so only its message tells who took the room.
func adviceToVictim(reason tracking.Reason, message string) string {
	switch {
	case !lacksRoom(reason) && reason != tracking.Queued && reason != tracking.Evicted:
		return ""
	case strings.Contains(message, "reclaims what it had lent"):
		return adviceForEvicted + "; more spec.deserved for its queue would protect it"
	case strings.Contains(message, "which has a higher priority"):
		return adviceForEvicted + "; a higher priority would protect it"
	case strings.Contains(message, "the scheduler preempted"):
		return blockerAdvice[tracking.Preempted]
	default:
		return ""
	}
}

// exitAdvice says what would help a container, by the reason for its exit.
var exitAdvice = map[string]string{
	"StartError": "correct the container's command, or its image",
	"OOMKilled":  "raise the container's memory limit",
}
