package main

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/gang"
)

// backlog is gangs that wait for 5,000 nodes, which 1,000 gangs and a foreign pod each have filled.
type backlog struct {
	name      string
	waiting   int
	estimates bool
	// giant puts first in line a gang that needs the whole cluster.
	giant bool
}

const (
	backlogNodes = 5000
	runningGangs = 1000
)

// decisionsAfterEnds ends one gang after the other. It times the decision that follows each,
// and counts admission's writes until it rests.
func decisionsAfterEnds(l backlog, ends int) (times []time.Duration, writes int) {
	b := newBed(backlogNodes)
	for i := range backlogNodes {
		b.put(plan.Pods.Resource, newPod(fmt.Sprint("foreign-", i), nodeName(i), 1000))
	}
	for i := range runningGangs {
		b.put(plan.Gangs.Resource, l.gang(fmt.Sprint("running-", i), 7000, gangSize, i))
	}
	b.settle()
	if l.giant {
		b.put(plan.Gangs.Resource, spreadOverZones(l.gang("giant", 7000, gang.MaxSize, runningGangs)))
	}
	for i := range l.waiting {
		g := l.gang(fmt.Sprint("waiting-", i), 5100+i%1900, gangSize, runningGangs+1+i)
		// Memory makes each size unique.
		g.Spec.PodSets[0].Template.Spec.Containers[0].Resources.Requests["memory"] = memory(1<<30 + int64(i))
		b.put(plan.Gangs.Resource, g)
	}
	b.settle()
	for i := range ends {
		name := fmt.Sprint("running-", i)
		for member := range gangSize {
			b.remove(plan.Pods.Resource, fmt.Sprint(name, "-", member))
		}
		b.remove(plan.Gangs.Resource, name)
		if placed := b.decide(); placed == 0 && !l.giant {
			panic("no gang took the room of " + name)
		}
		times = append(times, b.took)
		writes += b.store() + b.settle()
	}
	return times, writes
}

func memory(bytes int64) resource.Quantity { return *resource.NewQuantity(bytes, resource.BinarySI) }

// gang returns the nth in the order of age.
func (l backlog) gang(name string, millicores, size, nth int) *v1alpha1.Gang {
	g := newGang(name, millicores, size)
	g.Spec.QueuedAt = metav1.Unix(int64(nth), 0)
	if l.estimates {
		g.Spec.ExpectedSeconds = int32(3600 + nth)
	}
	return g
}

func spreadOverZones(g *v1alpha1.Gang) *v1alpha1.Gang {
	template := &g.Spec.PodSets[0].Template
	template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		MaxSkew:           2,
		TopologyKey:       corev1.LabelTopologyZone,
		WhenUnsatisfiable: corev1.DoNotSchedule,
		LabelSelector:     &metav1.LabelSelector{MatchLabels: template.Labels},
	}}
	return g
}

// settle decides until there is nothing to write, and returns how much there was.
func (b *bed) settle() (writes int) {
	for {
		b.decide()
		if len(b.writes) == 0 {
			return writes
		}
		writes += b.store()
	}
}

// store carries out the latest plan, and starts the pods of the gangs that it has placed.
func (b *bed) store() (writes int) {
	for _, effect := range b.writes {
		g := effect.Object.(*v1alpha1.Gang)
		if effect.Milestone == plan.Placed {
			g.Status.State = v1alpha1.GangRunning
			g.Status.PodSets[0].Released = true
			b.startPods(gang.Parse(g))
		}
		b.put(plan.Gangs.Resource, g)
	}
	return len(b.writes)
}

func (b *bed) startPods(r *gang.Roster) {
	set := r.Sets[0]
	for member, node := range set.Seats {
		pod := newPod(fmt.Sprint(r.Gang.Name, "-", member), node, int(set.Requests.Cpu().MilliValue()))
		pod.Annotations = map[string]string{"muster.dev/seat": fmt.Sprint(r.Gang.Name, "/", set.Name, "/", member)}
		b.put(plan.Pods.Resource, pod)
	}
}
