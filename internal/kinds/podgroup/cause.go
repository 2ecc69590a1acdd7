package podgroup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/tracking"
)

// arrivalPatience is how long after its newest pod an admitted group's cause starts to count its pods. To count them
// as they come would take a write for each, which also wakes the operator.
const arrivalPatience = 5 * time.Second

// cause puts first what no wait would change, then the lack of room, and last the lack of pods.
func (p *pass) cause(phase scheduling.PodGroupPhase) tracking.Blocker {
	if failure, failing := tracking.BlockerOf(p.Snapshot); failing {
		return failure
	}
	forRoom, _ := p.Gang.Blocker()
	if forRoom.Reason == tracking.AwaitsPods {
		forRoom = tracking.Blocker{}
	}
	lasting := cmp.Or(p.obstacle, p.notGated())
	if p.leftOut.Reason == tracking.Unsupported {
		lasting = cmp.Or(lasting, p.leftOut)
	}
	forPods := cmp.Or(p.awaitsStops(phase), p.awaitsArrivals(phase), p.lacksPods(phase), p.leftOut)
	cause := p.Gang.BesideSetbacks(cmp.Or(lasting, forRoom, forPods))
	cause.Message = tracking.Clip(cause.Message)
	return cause
}

func (p *pass) notGated() tracking.Blocker {
	if len(p.stranded) == 0 {
		return tracking.Blocker{}
	}
	const format = "pod %s names Volcano's scheduler, and was created while Muster's admission policy was not in force"
	return tracking.Blocker{Reason: tracking.NotGated, Message: fmt.Sprintf(format, p.stranded[0].Name)}
}

func (p *pass) awaitsStops(phase scheduling.PodGroupPhase) tracking.Blocker {
	if len(p.stale) == 0 || phase != scheduling.PodGroupPending {
		return tracking.Blocker{}
	}
	return tracking.Blocker{Reason: tracking.PodTerminating, Message: "waits for the pods of its last round to stop"}
}

// awaitsArrivals stays the same from a group's admission until it runs, if its pods come and are bound promptly.
// Once they have been counted it does not come back, since that would take two writes for each pod.
func (p *pass) awaitsArrivals(phase scheduling.PodGroupPhase) tracking.Blocker {
	if phase != scheduling.PodGroupInqueue || p.ledger.Idle {
		return tracking.Blocker{}
	}
	message := "is admitted, and waits for its minimum of " + countPods(p.minimum.members) + " to be made and bound"
	stored := conditionOf(p.group.Status, scheduling.PodGroupUnschedulableType)
	goesOn := strings.HasPrefix(stored.Message, message)
	begins := p.ledger.Reason != tracking.AwaitsPods && !p.placed() && p.minimum.lackIn(p.present()).isSet()
	if !goesOn && !begins {
		return tracking.Blocker{}
	}
	if len(p.pods) > 0 {
		byAge := func(a, b *guest) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }
		due := slices.MaxFunc(p.pods, byAge).CreationTimestamp.Add(arrivalPatience)
		if p.Reached(due) {
			return tracking.Blocker{}
		}
		p.WakeAt(due)
	}
	return tracking.Blocker{Reason: tracking.AwaitsPods, Message: message}
}

func (p *pass) lacksPods(phase scheduling.PodGroupPhase) tracking.Blocker {
	// The operator of a group that is not admitted yet may be waiting for just that.
	unanswered := phase == scheduling.PodGroupPending && len(p.waiting) == 0
	content := (phase == scheduling.PodGroupRunning || phase == scheduling.PodGroupCompleted) && len(p.waiting) == 0
	lacking := p.minimum.lackIn(p.present())
	switch {
	case unanswered || content || !lacking.isSet():
		return tracking.Blocker{}
	case p.ledger.Idle:
		message := lacking.message + ", and holds no room until they exist"
		return tracking.Blocker{Reason: tracking.PodsMissing, Message: message}
	case p.admitted() && !p.placed():
		return tracking.Blocker{Reason: tracking.AwaitsPods, Message: "is admitted, and " + lacking.message}
	default:
		return tracking.Blocker{Reason: tracking.PodsMissing, Message: lacking.message}
	}
}

// volcanoReason is the nearest of the three that Volcano gives.
func (p *pass) volcanoReason(cause tracking.Blocker) string {
	if cause.Reason != tracking.PodsMissing && cause.Reason != tracking.AwaitsPods {
		return scheduling.NotEnoughResourcesReason
	}
	return cmp.Or(p.minimum.lackIn(p.present()).reason, scheduling.NotEnoughPodsReason)
}
