package why

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/topology"
)

const (
	// A job with many pods may have an event for each.
	shownWrites = 3
	// The controller repeats an event at least every 5 minutes while its cause lasts.
	eventLifetime = 10 * time.Minute
	// Cluster Autoscaler lets a pod with GPUs wait for 30 seconds, and then looks every 10.
	autoscalerPatience = time.Minute
)

// explainFailedWrites leaves out what the job's status says already, and what a running job has got over.
func (e *explainer) explainFailedWrites() {
	shown := 0
	for _, write := range e.warningsFor(tracking.FailedWrite) {
		age := e.Now.Sub(write.LastSeen)
		over := age > eventLifetime && e.state.Category() == workload.Running
		if over || strings.Contains(e.state.Blocker.Message, write.Message) || shown == shownWrites {
			continue
		}
		shown++
		e.because("a write kept failing, last reported %s ago: %s", e.since(write.LastSeen), write.Message)
		e.adviseOn(tracking.Blocker{Reason: tracking.FailedWrite, Message: write.Message})
	}
}

// explainBlocker explains what keeps the job as a whole from starting pods.
func (e *explainer) explainBlocker() {
	switch state := e.state; {
	case e.Job.Kind.IsGroup():
		e.explainGroup()
	case e.Job.Misaddressed() != "":
		e.because("%s", e.Job.Misaddressed())
		e.advise("delete the job and create it again with that value, since the field cannot be changed")
	case state.Category() == workload.Suspended && state.Suspended:
		e.because("%s", cmp.Or(state.Blocker.Message, "it is being suspended"))
		e.offer(remedy{
			text:      "run 'muster resume " + e.Job.Reference() + "' when it is to go on",
			needs:     toResume,
			otherwise: "have someone who may change the job resume it",
		})
	case e.Gang != nil && e.Gang.Status.Message != "":
		e.explainGang()
		if state.Blocker.Reason.IsFailedEffect() || slices.Contains(ownReasons, state.Blocker.Reason) {
			e.explainStatus()
		}
	case state.Unclaimed():
		e.explainSilence()
	default:
		e.explainStatus()
	}
}

// ownReasons are those of a job that its Gang knows nothing of.
var ownReasons = []tracking.Reason{
	tracking.InvalidSpec,
	tracking.Unreadable,
	tracking.Unsupported,
	tracking.UnknownLedgerVersion,
	tracking.NameTaken,
}

func (e *explainer) explainStatus() {
	blocker := cmp.Or(e.state.Blocker, e.state.Passing)
	if e.relaysChild(blocker) {
		return
	}
	e.because("%s", blocker.Message)
	e.advise(e.Job.Kind.Advice[string(blocker.Reason)])
	e.adviseOnWait(blocker)
}

// explainSilence explains a job that has no status.
func (e *explainer) explainSilence() {
	switch {
	case len(e.warningsFor(tracking.FailedWrite)) > 0:
		e.because("its controller has seen it, but has not been able to store a status")
	case e.age() > workload.UnclaimedPatience:
		e.because("no controller has taken it up")
		e.suspectController()
	default:
		e.because("its controller has yet to look at it")
	}
}

func (e *explainer) explainGang() {
	status := e.Gang.Status
	blocker := tracking.Blocker{Reason: tracking.Reason(status.Reason), Message: gang.CauseOf(status)}
	e.explainPlaceInLine()
	size := max(e.Gang.Spec.Size, jobs.MinimumOf(e.Gang))
	e.because("its gang of %s: %s", podCount(int(size)), blocker.Message)
	e.explainSetbacks()
	if blocker.Reason == tracking.Queued || status.Reserved {
		e.explainReservation()
	}
	e.adviseShortcuts()
	switch oversized := e.gangMisfits(); {
	case blocker.Reason == tracking.AwaitsNodes || blocker.Reason == tracking.NodesOverdue:
		// Today's nodes say nothing about those that are to come.
		e.explainNodeRequest()
		e.adviseOnNodeRequest(blocker)
	case len(oversized) > 0:
		e.explainMisfits(oversized)
	case e.Outlook.hopeless():
		e.explainNever()
	default:
		e.explainHindrances(blocker)
		e.explainOutlook()
		e.adviseOnWait(blocker)
	}
}

func (e *explainer) explainNodeRequest() {
	request := e.Gang.Status.NodeRequest
	if request == nil || len(request.Members) == 0 {
		return
	}
	left := max(0, request.Until.Sub(e.Now)).Round(time.Second)
	e.because("it asked for them %s ago, and withdraws the request in %s", e.since(request.Since.Time), left)
	if request.Report == "" && e.Now.Sub(request.Since.Time) > autoscalerPatience {
		e.because("no autoscaler has reported on its placeholder pods")
	}
}

// adviseOnWait tells a gang to wait only if that is known to help in the end.
func (e *explainer) adviseOnWait(blocker tracking.Blocker) {
	advice, lacks := withoutWaiting[blocker.Reason]
	switch {
	case lacksDomain(blocker) && !e.knownToFit(blocker.Reason):
		e.advise(adviceForDomain)
	case lacksDomain(blocker) && !AwaitsMinRuntime(blocker):
		e.offer(cmp.Or(e.remedyForVictim(blocker.Reason), remedy{text: "wait for other work to end"}))
		e.advise(adviceForDomain)
	case lacks && !e.knownToFit(blocker.Reason):
		e.advise(advice)
	default:
		e.adviseOn(blocker)
	}
}

// knownToFit is for a gang against which no misfit was found.
func (e *explainer) knownToFit(reason tracking.Reason) bool {
	switch g := e.Gang; {
	case e.Outlook != nil || e.ticket.Eviction.Lasts() || e.ticket.Preemption.Lasts():
		return true
	case g == nil:
		return false
	// Admission reserves room only for a gang that could fit, and says no more of those behind it.
	case g.Status.Reserved || g.Status.PlacedAt != nil:
		return true
	case slices.ContainsFunc(g.Spec.PodSets, keepsToDomain) || e.needsDevices():
		// The misfits are found without regard to domains and devices.
		return false
	case reason == tracking.QueueLimit:
		return e.Cluster != nil && e.Queues != nil
	case reason == tracking.Quota:
		return e.Cluster != nil && e.Quotas != nil
	default:
		return e.Cluster != nil
	}
}

func (e *explainer) needsDevices() bool {
	return gang.ClaimsDevices(e.Gang) || slices.ContainsFunc(e.minimum().Names(), e.Cluster.mayServeByClass)
}

func keepsToDomain(set v1alpha1.PodSet) bool { return topology.AnyRequired(set.Topology) }

// explainPlaceInLine counts the line now. A Gang does not store its place, which changes whenever another starts.
func (e *explainer) explainPlaceInLine() {
	for _, queue := range e.Queues {
		if i := slices.IndexFunc(queue.Waiting, e.isThisJob); i >= 0 {
			const place = "it is number %d of %d waiting in the queue %s, which runs %d"
			e.because(place, i+1, len(queue.Waiting), queue.Name, queue.Running)
		}
	}
}

func (e *explainer) explainReservation() {
	if e.Gang.Status.Reserved {
		e.because("it has %s: others pass it only if they cannot delay it", jobs.Reservation(e.Gang.Status.Reason))
		return
	}
	for _, queue := range e.Queues {
		for _, waiter := range queue.Waiting {
			if waiter.Reserved {
				const holder = "%s in %s, of the queue %s, has %s: nothing may start that would delay it"
				e.because(holder, waiter.Job, waiter.Namespace, queue.Name, jobs.Reservation(waiter.Reason))
			}
		}
	}
}

func (e *explainer) isThisJob(waiter jobs.Waiter) bool { return waiter.UID == e.Job.GetUID() }
