package loadtest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

// causeSeparator comes between upstream's count of pods and the cause of the wait.
const causeSeparator = "; "

func (p *pass) writeStatus() {
	edited := *p.test
	edited.Status = p.status()
	edited.Status.StartTime = cmp.Or(p.test.Status.StartTime, new(metav1.NewTime(p.snapshot.Now.Truncate(time.Second))))
	if !equality.Semantic.DeepEqual(edited.Status, p.test.Status) {
		p.result.Then(p.confirmations...)
		p.result.Then(plan.LoadTests.WriteStatus(&edited))
	}
}

func (p *pass) status() grpcv1.Status {
	switch v := p.ledger.Verdict; {
	case v != nil && slices.ContainsFunc(p.pods, tracking.Held):
		status := p.test.Status
		status.State = cmp.Or(status.State, grpcv1.Initializing)
		return status
	case v != nil:
		p.confirmNoUnseenPod()
		return grpcv1.Status{State: v.State, Reason: v.Reason, Message: v.Message, StopTime: &v.At}
	case p.ledger.Created:
		return grpcv1.Status{State: grpcv1.Running, Message: p.cause()}
	}
	created := len(slices.DeleteFunc(slices.Clone(p.members), func(m *member) bool { return m.pod == nil }))
	message := fmt.Sprintf("load test has created %d/%d required pods", created, len(p.members))
	if cause := p.cause(); cause != "" {
		message += causeSeparator + cause
	}
	return grpcv1.Status{State: grpcv1.Initializing, Reason: grpcv1.PodsMissing, Message: message}
}

func (p *pass) confirmNoUnseenPod() {
	for _, m := range p.members[:min(len(p.members), maxComponents)] {
		if key := p.key(m.podName()); plan.Pods.Get(p.snapshot.View, key) == nil && m.validName() {
			p.confirmations = append(p.confirmations, plan.Pods.ConfirmAbsent(key))
		}
	}
}

func (p *pass) cause() string {
	if why, blocked := tracking.BlockerOf(p.snapshot); blocked {
		// Each status write brings on a retry, so an error whose text keeps changing would drive a loop.
		head, _, _ := strings.Cut(why.Message, ":")
		if i := strings.Index(p.test.Status.Message, head); i >= 0 {
			return p.test.Status.Message[i:]
		}
		return why.Message
	}
	if p.gang == nil {
		return p.waiting
	}
	why, _ := p.gang.Blocker()
	return cmp.Or(why.Message, p.waiting)
}

// Obstruction returns why a test that lacks pods does not get them, or "".
func Obstruction(test *grpcv1.LoadTest) string {
	l, _ := tracking.ReadLedger[ledger](test)
	_, cause, _ := strings.Cut(test.Status.Message, causeSeparator)
	if test.Status.State != grpcv1.Initializing || l.Verdict != nil || strings.HasPrefix(cause, lookingForPool) {
		return ""
	}
	return cause
}

func reportUnreadable(test *grpcv1.LoadTest) (p plan.Plan) {
	edited := *test
	edited.Status.State = cmp.Or(test.Status.State, grpcv1.Initializing)
	edited.Status.Message = "load test is on hold" + causeSeparator + plan.Unreadable(test)
	if !test.Status.State.Final() && edited.Status != test.Status {
		p.Then(plan.LoadTests.WriteStatus(&edited))
	}
	return p
}
