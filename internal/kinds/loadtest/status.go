package loadtest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

const (
	// summaryPrefix begins the summary that a message has before its cause, and causeSeparator ends that summary.
	summaryPrefix  = "load test "
	causeSeparator = "; "
)

func (p *pass) status() grpcv1.Status {
	if v := p.ledger.Verdict; v != nil {
		return p.windingStatus(v)
	}
	blocker := p.Blocker()
	if p.ledger.Created {
		return grpcv1.Status{State: grpcv1.Running, Message: blocker.Message, Cause: causeOf(blocker)}
	}
	message := fmt.Sprintf(summaryPrefix+"has created %d/%d required pods", p.created(), len(p.members))
	if blocker.Message != "" {
		message += causeSeparator + blocker.Message
	}
	return grpcv1.Status{
		State:   grpcv1.Initializing,
		Reason:  grpcv1.PodsMissing,
		Message: message,
		Cause:   causeOf(blocker),
	}
}

// windingStatus is the verdict's own only once no pod is held, and a live read finds none that the view lacks.
func (p *pass) windingStatus(v *verdict) grpcv1.Status {
	if !slices.ContainsFunc(p.pods, tracking.Held) {
		for _, m := range p.members[:min(len(p.members), maxComponents)] {
			if m.validName() {
				p.RequireNoUnseenPod(m.podName())
			}
		}
		return grpcv1.Status{State: v.State, Reason: v.Reason, Message: v.Message, StopTime: &v.At}
	}
	if failure, failing := tracking.BlockerOf(p.Snapshot); failing {
		return p.onHold(failure)
	}
	status := p.test.Status
	status.State = cmp.Or(status.State, grpcv1.Initializing)
	return status
}

// onHold returns the stored status with a blocker.
func (p *pass) onHold(blocker tracking.Blocker) grpcv1.Status {
	status := p.test.Status
	status.State = cmp.Or(status.State, grpcv1.Initializing)
	status.Message = summaryPrefix + "is on hold" + causeSeparator + blocker.Message
	status.Cause = causeOf(blocker)
	return status
}

// onlyReport adds a blocker to the stored status, and leaves the ledger and the pods as they are.
func (p *pass) onlyReport(blocker tracking.Blocker) plan.Plan {
	p.writeStatusAsIs(p.onHold(blocker))
	return p.Plan
}

// writeStatus also starts the test's clock.
func (p *pass) writeStatus(status grpcv1.Status) {
	status.StartTime = cmp.Or(p.test.Status.StartTime, new(p.Timestamp()))
	p.writeStatusAsIs(status)
}

func (p *pass) writeStatusAsIs(status grpcv1.Status) {
	stored := p.test.Status
	if stored.Cause == (grpcv1.Cause{}) {
		// gRPC's own CRD drops the field, so its absence alone must not cause a write.
		stored.Cause = status.Cause
	}
	if equality.Semantic.DeepEqual(status, stored) {
		return
	}
	edited := *p.test
	edited.Status = status
	p.Plan.Then(p.Prerequisites...)
	p.Plan.Then(plan.LoadTests.WriteStatus(&edited))
}

func causeOf(blocker tracking.Blocker) grpcv1.Cause {
	return grpcv1.Cause{Reason: string(blocker.Reason), Message: blocker.Message}
}

// shownBlocker returns the cause in the stored status. Under gRPC's own CRD only the message has it, with no reason.
func shownBlocker(test *grpcv1.LoadTest) tracking.Blocker {
	if cause := test.Status.Cause; cause != (grpcv1.Cause{}) {
		return tracking.Blocker{Reason: tracking.Reason(cause.Reason), Message: cause.Message}
	}
	message := test.Status.Message
	if strings.HasPrefix(message, summaryPrefix) {
		_, message, _ = strings.Cut(message, causeSeparator)
	}
	return tracking.Blocker{Message: message}
}

// BlockerOf returns what keeps a test from getting its pods or from finishing. It is zero for a wait that ends
// by itself.
func BlockerOf(test *grpcv1.LoadTest) tracking.Blocker {
	blocker := shownBlocker(test)
	if blocker.Reason.IsFailedEffect() {
		return blocker
	}
	l, _ := tracking.ReadLedger[ledger](test)
	if test.Status.State != grpcv1.Initializing || l.Verdict != nil || blocker.Reason == tracking.NoPool {
		return tracking.Blocker{}
	}
	return blocker
}
