package admission

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

const (
	basePatience      = time.Minute
	patiencePerMember = 100 * time.Millisecond
	// refusalPatience follows the scheduler's refusal of a pinned pod. It outlasts a lag of the scheduler's own cache.
	refusalPatience = 15 * time.Second
	// holdPatience is for a volume, a device or another controller's gate. The scheduler waits as long for a driver.
	holdPatience = 10 * time.Minute
	// maxDoublings takes that to almost a day.
	maxDoublings = 7
)

func (p *gangPass) patience() time.Duration { return Patience(int(p.Gang.Spec.Size)) }

// patienceOnHold doubles with each take-back, so that even the slowest provisioner is given enough time in the end.
func (p *gangPass) patienceOnHold() time.Duration {
	return p.patience() + holdPatience<<min(max(0, p.Gang.Spec.TakeBacks), maxDoublings)
}

func (p *gangPass) reached(deadline time.Time) bool { return !deadline.After(p.Now) }

func (p *gangPass) takeBack(reason, message string) {
	p.Status.State = v1alpha1.GangTakenBack
	p.Status.Reason = reason
	p.Status.Message = message
}

func (p *gangPass) checkDeadlines() {
	p.checkBinds()
	p.checkRefusedPins()
	if p.Open() {
		p.checkCompletion()
	}
}

// checkRefusedPins takes a gang back that cannot start whole. One that is at work only says what was refused.
func (p *gangPass) checkRefusedPins() {
	for _, failed := range p.FailedEffects {
		if !isRefusalOfPod(failed) {
			continue
		}
		message := "its pods cannot be ungated: " + failed.Message
		p.noteHold(tracking.Blocker{Reason: tracking.Refused, Message: message})
		deadline := failed.Since.Add(refusalPatience)
		if !p.reached(deadline) {
			p.result.RecheckBy(deadline)
		} else if p.startsGang(plan.Pods.Get(p.View, failed.Target.Key)) {
			p.takeBack(gang.NotCreated, message)
			return
		}
	}
}

// startsGang reports whether a pod, which may be nil, is required and joins none that were started before it was made.
func (p *gangPass) startsGang(pod *corev1.Pod) bool {
	if pod == nil || !tracking.Gated(pod) {
		return false
	}
	seat := p.SeatOf(pod)
	if set := p.Set(seat.Set); set == nil || !set.Needed.Has(seat.Member) {
		return false
	}
	startedEarlier := func(other *corev1.Pod) bool {
		return other.Spec.NodeName != "" && gang.PinnedAt(other).Before(pod.CreationTimestamp.Time)
	}
	for _, set := range p.Sets {
		for _, pods := range set.Pods {
			if slices.ContainsFunc(pods, startedEarlier) {
				return false
			}
		}
	}
	return true
}

// checkCompletion takes a gang back that has lacked a seat or a pod of its minimum for too long.
func (p *gangPass) checkCompletion() {
	if !p.lacksSeats() && !p.HasGatedStage() {
		p.Status.IncompleteSince = nil
		return
	}
	holdEnded := gang.OnHold(p.Status) && p.hold.Reason == ""
	if p.Status.IncompleteSince == nil || holdEnded {
		p.Status.IncompleteSince = new(metav1.NewTime(p.Now.Truncate(time.Second)))
	}
	deadline := p.Status.IncompleteSince.Add(p.patience())
	if p.stageHeld {
		deadline = p.Status.IncompleteSince.Add(p.patienceOnHold())
	}
	// A node takes longer to boot than a gang would otherwise wait.
	if p.lacksSeats() && asksForReplacement(p.Roster) && p.Status.NodeRequest.Until.After(deadline) {
		deadline = p.Status.NodeRequest.Until.Time
	}
	switch {
	case !p.reached(deadline):
		p.result.RecheckBy(deadline)
	case p.lacksSeats():
		p.takeBack(gang.SeatLost, "it lost a node, and "+cmp.Or(p.Status.Message, "found no other"))
	case p.stageHeld:
		p.takeBack(gang.NotCreated, "it could not start: "+p.hold.Message)
	default:
		p.takeBack(gang.NotCreated, "not all of its pods could be created")
	}
}

func (p *gangPass) checkBinds() {
	var refusedNodes []string
	for _, set := range p.Sets {
		for _, member := range slices.Sorted(maps.Keys(set.Pods)) {
			for _, pod := range set.Pods[member] {
				if pod.Spec.NodeName != "" || len(pod.Spec.SchedulingGates) > 0 || gang.Recalled(pod) {
					continue
				}
				p.checkBind(pod, set.Needed.Has(member) && p.Status.PlacedAt != nil)
				if refusedByScheduler(pod) {
					refusedNodes = append(refusedNodes, gang.NodeOf(pod))
				}
			}
		}
	}
	if !p.Open() {
		slices.Sort(refusedNodes)
		refusedNodes = slices.Compact(refusedNodes)
		p.Status.RefusedNodes = refusedNodes[:min(len(refusedNodes), gang.MaxRefusals)]
	}
}

// refusedByScheduler covers a bind that a policy has denied, which the scheduler reports as an error of its own.
func refusedByScheduler(pod *corev1.Pod) bool {
	reason := tracking.Condition(pod, corev1.PodScheduled).Reason
	return reason == corev1.PodReasonUnschedulable || reason == corev1.PodReasonSchedulerError
}

// checkBind ends the wait for a pinned pod that the scheduler does not bind.
func (p *gangPass) checkBind(pod *corev1.Pod, required bool) {
	message := fmt.Sprintf("pod %s was not bound to %s", pod.Name, gang.NodeOf(pod))
	patience := p.patience()
	if refusedByScheduler(pod) {
		patience = refusalPatience
		message += ": " + tracking.Condition(pod, corev1.PodScheduled).Message
	}
	awaitedClaim, provisionedAt := p.provisioningFor(pod)
	if awaitedClaim != "" {
		patience = p.patienceOnHold()
		waits := fmt.Sprintf("pod %s waits for a volume to be provisioned for the claim %s", pod.Name, awaitedClaim)
		p.noteHold(tracking.Blocker{Reason: tracking.Provisioning, Message: waits})
		message += ", and the claim " + awaitedClaim + " got no volume"
	}
	if claim := p.awaitedDevices(pod); claim != "" {
		patience = p.patienceOnHold()
		waits := fmt.Sprintf("pod %s waits for the devices of the ResourceClaim %s to be ready", pod.Name, claim)
		p.noteHold(tracking.Blocker{Reason: tracking.Provisioning, Message: waits})
		message += ", and the devices of the ResourceClaim " + claim + " did not become ready"
	}
	deadline := slices.MaxFunc([]time.Time{gang.PinnedAt(pod), provisionedAt}, time.Time.Compare).Add(patience)
	switch {
	case !p.reached(deadline):
		p.result.RecheckBy(deadline)
	case required:
		p.takeBack(gang.NotBound, message)
		// Behind a lagging watch, the pod may have been bound long ago.
		p.fences = append(p.fences, plan.Pods.Confirm(pod).IfUnchanged(pod))
	default:
		p.actions = append(p.actions, gang.Recall(pod, message))
	}
}

// provisioningFor returns a claim of the pod whose volume is being made, and when the newest of its volumes was.
func (p *gangPass) provisioningFor(pod *corev1.Pod) (awaited string, provisionedAt time.Time) {
	for _, name := range fit.ClaimNames(pod) {
		claim := plan.Claims.Get(p.View, plan.Key{Namespace: pod.Namespace, Name: name})
		if claim == nil {
			continue
		}
		if !fit.IsBound(claim) && metav1.HasAnnotation(claim.ObjectMeta, volume.AnnSelectedNode) {
			awaited = name
		}
		made := plan.Volumes.Get(p.View, plan.Key{Name: claim.Spec.VolumeName})
		if made != nil && made.CreationTimestamp.After(provisionedAt) {
			provisionedAt = made.CreationTimestamp.Time
		}
	}
	return awaited, provisionedAt
}
