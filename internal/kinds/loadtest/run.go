package loadtest

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

// nameRecheck is how often a test looks whether another's pod has given up a name. No watch would wake it.
const nameRecheck = 5 * time.Second

// QueueOf returns the queue in which a test waits for nodes.
func QueueOf(test *grpcv1.LoadTest) string {
	return cmp.Or(test.Labels[gang.QueueLabel], scheduling.DefaultQueue)
}

// run plans the next moves of a test that has no verdict.
func (p *pass) run() {
	for _, pod := range p.stale {
		if pod.DeletionTimestamp == nil {
			p.actions = append(p.actions, plan.Pods.Delete(pod))
		} else {
			p.actions = append(p.actions, tracking.Abandon(pod)...)
		}
	}
	p.ledger.Created = !slices.ContainsFunc(p.members, func(m *member) bool { return m.pod == nil })
	unhindered := p.ledger.Created || (p.waiting == "" && p.provide() && p.namesAreFree())
	if p.gang.Absent() && !unhindered {
		// A gang that was placed now would hold nodes for pods that it cannot create.
		p.actions = append(p.actions, p.gang.DeleteEarlier()...)
		return
	}
	p.result.RecheckBy(p.gang.BackOffEnd())
	p.actions = append(p.actions, p.gang.Request(owner, p.gangSpec())...)
	if p.ledger.Created {
		p.briefDriver()
	} else if unhindered {
		p.createPods()
	}
}

// provide makes the ConfigMap, and reports whether it exists. One that is another's is never used.
func (p *pass) provide() bool {
	if existing := plan.ConfigMaps.Get(
		p.snapshot.View,
		plan.KeyOf(p.test),
	); existing != nil &&
		metav1.IsControlledBy(existing, p.test) {
		return true
	} else if existing != nil {
		p.waiting = "the ConfigMap " + existing.Name + " exists, and is not this test's"
	}
	p.actions = append(
		p.actions,
		plan.ConfigMaps.Create(configMap(p.test)).OrWarn(p.test, "FailedCreate", "Error creating"),
	)
	return false
}

func (p *pass) namesAreFree() bool {
	for _, m := range p.members {
		if other := plan.Pods.Get(p.snapshot.View, p.key(m.podName())); other != nil && m.pod == nil {
			p.waiting = "waits until the earlier pod " + other.Name + " is gone"
			p.result.RecheckBy(p.snapshot.Now.Add(nameRecheck))
			return false
		}
	}
	return true
}

// gangSpec gives no duration: a timeout says little about when a benchmark ends.
func (p *pass) gangSpec() v1alpha1.GangSpec {
	spec := v1alpha1.GangSpec{Queue: QueueOf(p.test)}
	for _, m := range p.members {
		var wanted intset.Set
		if m.pod == nil || (gang.Enrolled(m.pod) && !tracking.Ended(m.pod)) {
			wanted = intset.Of(m.seat.Member)
		}
		spec.PodSets = append(spec.PodSets, gang.PodSet(m.seat.Set, m.Pod(), wanted, wanted))
	}
	return spec
}

func (p *pass) createPods() {
	for _, m := range p.members {
		if m.pod != nil || !p.gang.Vacant(m.seat) {
			continue
		}
		pod := m.Pod()
		if node := plan.Nodes.Get(
			p.snapshot.View,
			plan.Key{Name: p.gang.Set(m.seat.Set).Seats[m.seat.Member]},
		); node != nil {
			pod.Labels[grpcv1.PoolLabel] = node.Labels[grpcv1.PoolLabel]
		}
		p.gang.Enrol(pod, m.seat)
		p.actions = append(p.actions, plan.Pods.Create(pod).OrWarn(p.test, "FailedCreate", "Error creating"))
	}
}

func (p *pass) briefDriver() {
	driver := p.driver().pod
	if !briefedByMuster(driver) || driver.Annotations[nodesAnnotation] != "" {
		return
	}
	if m := unready(p.members); m != nil {
		p.waiting = "the driver waits until pod " + m.podName() + " is ready"
		return
	}
	p.ledger.Briefed = true
	p.actions = append(p.actions, brief(driver, p.members))
}
