package why

import (
	"cmp"
	"slices"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

// remedy is what would help. A user who lacks the right that it needs is told the other text, which has no command.
type remedy struct {
	text      string
	needs     Right
	otherwise string
}

// withHint is a remedy for anyone, with a command for those who may run it.
func withHint(text string, needs Right, hint string) remedy {
	return remedy{text: text + hint, needs: needs, otherwise: text}
}

// offer advises a remedy, as far as the user's rights go.
func (e *explainer) offer(r remedy) {
	if e.Denied[r.needs] {
		e.advise(r.otherwise)
	} else {
		e.advise(r.text)
	}
}

const (
	adviceForRoom    = "ask for less, add nodes, or wait for other work to end"
	adviceForQuota   = "ask for less, raise the quota, or wait for other pods of the namespace to end"
	adviceForLimit   = "ask for less, use another queue, or have the spec.capability or guarantees changed"
	adviceForEvicted = "wait, since it gets room again in its turn and has lost no retry"
)

var (
	remedyForSilence = remedy{
		text:      "run 'muster doctor'",
		needs:     toExamine,
		otherwise: "ask an administrator whether the controller is running",
	}
	remedyForBinding = withHint("wait, since the gang queues again by itself",
		toReadEvents, "; if it keeps happening, read the scheduler's and kubelets' words in 'kubectl get events'")
)

// remedies say what would help a job that waits, by the reason of the job or of its Gang.
var remedies = map[tracking.Reason]remedy{
	tracking.NoRoom: {text: adviceForRoom},
	tracking.Queued: withHint("wait, or give the job a higher priority",
		toSeeQueues, "; 'muster queues' shows who is ahead"),
	tracking.QueueLimit: {text: "wait for other work to end, " + adviceForLimit},
	tracking.QueueClosed: {
		text:      "open the queue, or use another",
		needs:     toChangeQueues,
		otherwise: "use another queue, or have this one opened",
	},
	tracking.NoQueue: {
		text:      "create the queue, or use one that exists",
		needs:     toCreateQueues,
		otherwise: "use a queue that exists, or have this one created",
	},
	tracking.BadQueue: withHint("use another queue, or have this one corrected",
		toSeeQueues, "; 'muster queues' shows its problems"),
	tracking.QueueForbidden: {
		text: "use another queue, or have the namespace added to this one's muster.dev/namespaces",
	},
	tracking.Evicting: {
		text: "wait, since the room is the job's once its victims have stopped; if a pod is overdue, look at its node",
	},
	tracking.AwaitsNodes: {
		text: "wait; if no nodes come, check that an autoscaler runs and may add nodes of this kind",
	},
	tracking.NodesOverdue: {
		text: "ask for less, have the autoscaler's limits raised, or have the queue given a longer " +
			"muster.dev/autoscale-deadline",
	},
	tracking.Evicted:   {text: adviceForEvicted},
	tracking.Preempted: {text: "wait, since the pod is replaced; a higher priorityClassName would protect it"},
	tracking.NoGangs: {
		text:      "run 'muster install', which adds the CRDs of gangs and queues",
		needs:     toInstall,
		otherwise: "have the CRDs of gangs and queues installed",
	},
	tracking.NoPool: {
		text:      "label nodes for that pool, or name a pool that exists",
		needs:     toChangeNodes,
		otherwise: "name a pool that exists, or have nodes labelled for that one",
	},
	tracking.Topology: {
		text:      "name a level that the nodes have, or give them that label or HyperNodes",
		needs:     toChangeNodes,
		otherwise: "name a level that the nodes have, or have them given that label or HyperNodes",
	},
	tracking.Quota: {text: adviceForQuota},
	tracking.NoPriorityClass: {
		text:      "create the PriorityClass, or name one that exists",
		needs:     toCreatePriorities,
		otherwise: "name a PriorityClass that exists, or have this one created",
	},
	tracking.Device:      {text: "create or correct that ResourceClaim, template, DeviceClass or selector"},
	tracking.Volume:      {text: "create the claim or a volume for it, or check its StorageClass and access modes"},
	tracking.ForeignGate: {text: "have the owner of that scheduling gate remove it, or make the pods without it"},
	tracking.Refused:     {text: "change the pod template, or the policy, LimitRange or webhook that refuses it"},
	tracking.Provisioning: {
		text: "wait; if it takes long, look at the events of the claim and its pod, and at its provisioner or driver",
	},
	tracking.Unlisted: {
		text:      "run 'muster doctor', which names the rights that the controller lacks",
		needs:     toExamine,
		otherwise: "have an administrator give the controller that right",
	},
	tracking.NodeRefused: {text: "wait, since the next try avoids that node; if it recurs, look at the kubelet"},
	gang.NotBound:        remedyForBinding,
	tracking.TakenBack:   remedyForBinding,

	tracking.QuotaExceeded:   {text: adviceForQuota},
	tracking.RequestsMissing: {text: "give every container the requests and limits that the quota names"},
	tracking.PodSecurity: {
		text: "give the pods the securityContext that the namespace's Pod Security level asks for",
	},
	tracking.FailedWrite: withHint(
		"remove what refuses the write, such as an admission policy, a webhook or a full annotation; "+
			"Muster keeps trying",
		toExamine,
		", and 'muster doctor' checks its rights",
	),
	tracking.Conflict: {text: "stop the other controller or tool that keeps writing the object"},

	tracking.InvalidSpec:          {text: "correct the spec"},
	tracking.Unreadable:           {text: "correct the spec"},
	tracking.Unsupported:          {text: "take that field out of the spec"},
	tracking.NameTaken:            {text: "delete the object that has the name, or rename the job"},
	tracking.UnknownLedgerVersion: {text: "run the release of Muster that started the job, or a later one"},
}

// hints are commands that show the choices which a remedy speaks of.
var hints = map[tracking.Reason]remedy{
	tracking.NoQueue:         {text: "see the queues with 'muster queues'", needs: toSeeQueues},
	tracking.NoPriorityClass: {text: "see the classes with 'kubectl get priorityclasses'", needs: toSeePriorities},
}

// withoutWaiting is for a gang of which it is not known that it would ever fit.
var withoutWaiting = map[tracking.Reason]string{
	tracking.NoRoom:     "ask for less, or have nodes added",
	tracking.Queued:     "give the job a higher priority",
	tracking.QueueLimit: adviceForLimit,
	tracking.Quota:      "ask for less, or have the quota raised",
}

// adviseOn prefers the exact cause of a refusal to the reason that a status stores for all refusals.
func (e *explainer) adviseOn(blocker tracking.Blocker) {
	if AwaitsMinRuntime(blocker) {
		e.advise("wait until those gangs have run for their queue's muster.dev/min-runtime, or have that lowered")
		return
	}
	e.offer(cmp.Or(e.remedyForVictim(blocker.Reason), remedies[blocker.Cause()]))
	e.offer(hints[blocker.Reason])
}

// victimReasons are those of a job that has had room, and only has to wait for it again.
var victimReasons = []tracking.Reason{tracking.NoRoom, tracking.QueueLimit, tracking.Queued, tracking.Evicted}

// remedyForVictim goes by the job's ticket, since the reason is that of what the job lacks now.
func (e *explainer) remedyForVictim(reason tracking.Reason) remedy {
	wait := adviceForEvicted
	if e.Job.Kind.IsGroup() {
		wait = adviceForEvictedGroup
	}
	switch eviction := e.ticket.Eviction; {
	case !slices.Contains(victimReasons, reason):
		return remedy{}
	case eviction.Lasts() && eviction.Cause == v1alpha1.Reclaim:
		return remedy{text: wait + "; more spec.deserved for its queue would protect it"}
	case eviction.Lasts() && eviction.Cause == v1alpha1.Preempt:
		return remedy{text: wait + "; a higher priority would protect it"}
	case e.ticket.Preemption.Lasts():
		return remedies[tracking.Preempted]
	default:
		return remedy{}
	}
}

// exitAdvice says what would help a container, by the reason for its exit.
var exitAdvice = map[string]string{
	"StartError": "correct the container's command, or its image",
	"OOMKilled":  "raise the container's memory limit",
}

func (e *explainer) remedyForFailure() remedy {
	if e.Failure.evictedByKubelet() {
		return remedy{
			text: "request all the memory and ephemeral storage that the pod uses, and keep within its limits",
		}
	}
	if e.Failure.Unstarted {
		return podRemedies[e.lastWarning(e.Failure.Pod).Reason]
	}
	if advice, known := exitAdvice[e.Failure.Exit.Reason]; known {
		return remedy{text: advice}
	}
	return remedy{text: "read all the output with 'muster logs " + e.Job.Reference() + "'", needs: toReadLogs}
}
