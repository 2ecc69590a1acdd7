package loadtest

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

// ledger is all of a test's state that its pods do not show.
type ledger struct {
	gang.Ticket
	// Created is set once the round has had all its pods. One that is then missing has been lost.
	Created bool `json:"created,omitempty"`
	// Briefed is stored before the driver is told of its workers. From then on, there is no next round.
	Briefed bool     `json:"briefed,omitempty"`
	Verdict *verdict `json:"verdict,omitempty"`
}

type verdict struct {
	State   grpcv1.State `json:"state"`
	Reason  string       `json:"reason,omitempty"`
	Message string       `json:"message,omitempty"`
	At      metav1.Time  `json:"at"`
}

// member is a component with its pod of this round, or nil.
type member struct {
	*Component
	pod *corev1.Pod
}

// pass is the working state of one decision about a test that has not finished.
type pass struct {
	snapshot plan.Snapshot
	test     *grpcv1.LoadTest
	ledger   ledger
	gang     *gang.Membership
	// pods are all the test's, and stale those of no member.
	pods, stale []*corev1.Pod
	members     []*member

	// confirmations go before the ledger or the status, and actions last.
	confirmations, actions []plan.Effect
	// waiting is why the test is not getting on, if the gang has nothing to do with it.
	waiting string
	result  plan.Plan
}

func advance(s plan.Snapshot, test *grpcv1.LoadTest, defaults Defaults) plan.Plan {
	p := &pass{snapshot: s, test: test, pods: ownedPods.Find(s.View, string(test.UID))}
	var err error
	p.ledger, err = tracking.ReadLedger[ledger](test)
	if errors.Is(err, tracking.ErrNoLedger) {
		p.ledger.Created = test.Status.State == grpcv1.Running
		p.ledger.Briefed = slices.ContainsFunc(
			p.pods,
			func(pod *corev1.Pod) bool { return pod.Annotations[nodesAnnotation] != "" },
		)
	} else if err != nil {
		p.waiting = err.Error()
		p.writeStatus()
		return p.result
	}
	before := tracking.EncodeLedger(test, p.ledger)
	p.gang = gang.Join(s, test, &p.ledger.Ticket)
	components := Components(test, defaults)
	p.findMembers(components)
	if p.ledger.Verdict == nil {
		p.judge(components)
	}
	if p.ledger.Verdict == nil {
		p.run()
	} else {
		p.actions = append(p.gang.Withdraw(), stop(p.pods, s.Now, &p.result)...)
	}
	if after := tracking.EncodeLedger(test, p.ledger); after != before {
		p.result.Then(p.confirmations...)
		p.result.Then(tracking.StoreLedger(plan.LoadTests.Resource, test, after))
		return p.result
	}
	p.writeStatus()
	p.result.Then(p.actions...)
	return p.result
}

func (p *pass) findMembers(components []*Component) {
	byName := map[string]*corev1.Pod{}
	for _, pod := range p.pods {
		if !p.gang.Recalls(pod) || p.takenBackTooLate() {
			byName[pod.Name] = pod
		}
	}
	current := map[*corev1.Pod]bool{}
	for _, c := range components {
		m := &member{Component: c, pod: byName[c.podName()]}
		p.members = append(p.members, m)
		current[m.pod] = true
	}
	p.stale = slices.DeleteFunc(slices.Clone(p.pods), func(pod *corev1.Pod) bool { return current[pod] })
	if p.gang.TakenBack != nil {
		p.ledger.Created = false
	}
}

// takenBackTooLate reports whether the gang has just been taken back, and its driver may have started.
// A readyImage starts the driver without asking, as soon as the pods run.
func (p *pass) takenBackTooLate() bool {
	g := p.gang.TakenBack
	if g == nil {
		return false
	}
	released := len(g.Status.PodSets) > 0 && g.Status.PodSets[0].Released
	return p.ledger.Briefed || (released && slices.ContainsFunc(p.pods, func(pod *corev1.Pod) bool {
		return pod.Labels[grpcv1.RoleLabel] == grpcv1.DriverRole && !briefedByMuster(pod)
	}))
}

func (p *pass) driver() *member { return p.members[len(p.members)-1] }

func (p *pass) key(name string) plan.Key { return plan.Key{Namespace: p.test.Namespace, Name: name} }

// passed reports whether a deadline has, and otherwise looks again then.
func (p *pass) passed(since *metav1.Time, limit int32) bool {
	if since == nil {
		return false
	}
	deadline := since.Add(seconds(limit))
	if deadline.After(p.snapshot.Now) {
		p.result.RecheckBy(deadline)
	}
	return !deadline.After(p.snapshot.Now)
}
