package loadtest

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

// QueueOf returns the queue in which a test waits for nodes.
func QueueOf(test *grpcv1.LoadTest) string {
	ticket, _ := tracking.ReadLedger[gang.Ticket](test)
	return queueOf(test, ticket)
}

func queueOf(test *grpcv1.LoadTest, ticket gang.Ticket) string {
	if queue, labelled := test.Labels[gang.QueueLabel]; labelled {
		return cmp.Or(queue, scheduling.DefaultQueue)
	}
	return cmp.Or(ticket.DefaultQueue, scheduling.DefaultQueue)
}

// joinGang also gives a new test the queue of its namespace.
func (p *pass) joinGang() {
	p.Join(p.test, &p.ledger.Ticket)
	_, labelled := p.test.Labels[gang.QueueLabel]
	if !labelled && p.test.Status.StartTime == nil && len(p.pods) == 0 {
		p.TakeDefaultQueue()
	}
}

// run plans the next moves of a test that has no verdict.
func (p *pass) run() {
	for _, pod := range p.stale {
		if pod.DeletionTimestamp == nil {
			p.Act(plan.Pods.Delete(pod))
		} else {
			p.Act(tracking.Abandon(pod)...)
		}
	}
	p.ledger.Created = p.created() == len(p.members)
	if p.ledger.Created {
		p.RequestGang(owner, p.gangSpec())
		p.briefDriver()
		return
	}
	ready := p.prepare()
	if p.Gang.Absent() && !ready {
		p.PostponeGang()
		return
	}
	p.RequestGang(owner, p.gangSpec())
	if ready {
		p.createPods()
	}
}

// prepare plans what has to come before the pods. It returns true once nothing is left to do or to wait for.
func (p *pass) prepare() (ready bool) {
	if p.Waiting.Reason == tracking.NoPool {
		return false
	}
	existing := plan.ConfigMaps.Get(p.View, p.Key)
	if existing == nil || !metav1.IsControlledBy(existing, p.test) {
		// A ConfigMap that is another's is never used. The create is tried until that one is gone.
		p.Act(plan.ConfigMaps.Create(configMap(p.test)).OrWarn(p.test, "FailedCreate", "Error creating"))
		if existing != nil {
			p.AwaitName("the ConfigMap " + existing.Name + " exists, and is not this test's")
		}
		return false
	}
	for _, m := range p.members {
		if m.pod == nil && p.PodExists(m.podName()) {
			p.awaitEarlierPod(m.podName())
			return false
		}
	}
	return true
}

func (p *pass) awaitEarlierPod(name string) {
	p.AwaitName("waits until the earlier pod " + name + " is gone")
	if slices.ContainsFunc(p.stale, func(pod *corev1.Pod) bool { return pod.Name == name }) {
		p.Waiting.Reason = tracking.PodTerminating
	}
}

// wholeTest is the scope of a test's topology. It has no pod template, so its own annotations are for all its pods.
const wholeTest = "test"

// gangSpec gives no expected duration, because a timeout says little about when a benchmark ends.
func (p *pass) gangSpec() v1alpha1.GangSpec {
	pools := &v1alpha1.NodePools{Label: grpcv1.PoolLabel, Subject: "the test"}
	spec := v1alpha1.GangSpec{Queue: queueOf(p.test, p.ledger.Ticket), Pools: pools}
	for _, m := range p.members {
		var wanted intset.Set
		if m.pod == nil || (gang.Enrolled(m.pod) && !tracking.Ended(m.pod)) {
			wanted = intset.Of(m.seat.Member)
		}
		set := gang.PodSet(m.seat.Set, m.Pod(), wanted, wanted)
		gang.Annotate(&set, wholeTest, p.test.Annotations)
		spec.PodSets = append(spec.PodSets, set)
	}
	return spec
}

func (p *pass) createPods() {
	for _, m := range p.members {
		if m.pod != nil || !p.Gang.Vacant(m.seat) {
			continue
		}
		pod := m.Pod()
		nodeName := p.Gang.Set(m.seat.Set).Seats[m.seat.Member]
		if node := plan.Nodes.Get(p.View, plan.Key{Name: nodeName}); node != nil {
			pod.Labels[grpcv1.PoolLabel] = node.Labels[grpcv1.PoolLabel]
		}
		p.Gang.Enrol(pod, m.seat)
		p.Act(plan.Pods.Create(pod).OrWarn(p.test, "FailedCreate", "Error creating"))
	}
}

func (p *pass) briefDriver() {
	driver := p.driver().pod
	if !briefedByMuster(driver) || driver.Annotations[nodesAnnotation] != "" {
		return
	}
	if m := unready(p.members); m != nil {
		message := "the driver waits until pod " + m.podName() + " is ready"
		p.Waiting = tracking.Blocker{Reason: tracking.DependsOn, Message: message}
		return
	}
	p.ledger.Briefed = true
	p.Act(brief(driver, p.members))
}
