package loadtest

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/decision"
)

// member is a component with its pod of this round, or nil.
type member struct {
	*Component
	pod *corev1.Pod
}

// pass is the working state of one decision about a test.
type pass struct {
	decision.Pass
	test   *grpcv1.LoadTest
	ledger ledger
	// pods are all of the test's pods, and stale are those that belong to no member.
	pods, stale []*corev1.Pod
	members     []*member
}

// advance decides the next move of a test that has not finished.
func (p *pass) advance(defaults Defaults) plan.Plan {
	test := p.test
	if why := plan.Unreadable(test); why != "" {
		return p.onlyReport(tracking.Blocker{Reason: tracking.Unreadable, Message: why})
	}
	p.pods = ownedPods.Find(p.View, string(test.UID))
	if err := p.loadLedger(); err != nil {
		return p.onlyReport(tracking.Blocker{Reason: tracking.UnknownLedgerVersion, Message: err.Error()})
	}
	if failure, unreported := p.Unreported(plan.LoadTests.Ref(test), shownBlocker(test)); unreported {
		return p.onlyReport(failure)
	}
	p.joinGang()
	components := Components(test, defaults)
	p.findMembers(components)
	if p.ledger.Verdict == nil {
		p.judge(components)
	}
	if p.ledger.Verdict == nil {
		p.run()
	} else {
		p.WithdrawGang()
		p.stop(p.pods)
	}
	if ledger := tracking.EncodeLedger(test, p.ledger); ledger != p.StoredLedger {
		return p.StoreLedger(plan.LoadTests.Resource, test, ledger)
	}
	p.writeStatus(p.status())
	p.Plan.Then(p.Actions...)
	return p.Plan
}

func (p *pass) findMembers(components []*Component) {
	tooLate := p.takenBackTooLate()
	byName := map[string]*corev1.Pod{}
	for _, pod := range p.pods {
		if tooLate || !p.Gang.Recalls(pod) {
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
	if p.Gang.TakenBack != nil {
		p.ledger.Created = false
	}
}

// takenBackTooLate reports whether the gang has just been taken back, and its driver may have started.
func (p *pass) takenBackTooLate() bool {
	g := p.Gang.TakenBack
	if g == nil {
		return false
	}
	ungated := len(g.Status.PodSets) > 0 && g.Status.PodSets[0].Released
	// A driver with a readyImage starts without asking, as soon as the pods run.
	startsByItself := func(pod *corev1.Pod) bool {
		return pod.Labels[grpcv1.RoleLabel] == grpcv1.DriverRole && !briefedByMuster(pod)
	}
	return p.ledger.Briefed || (ungated && slices.ContainsFunc(p.pods, startsByItself))
}

func (p *pass) driver() *member { return p.members[len(p.members)-1] }

// created returns how many members have their pod.
func (p *pass) created() (count int) {
	for _, m := range p.members {
		if m.pod != nil {
			count++
		}
	}
	return count
}
