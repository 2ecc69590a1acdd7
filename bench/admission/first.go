package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
)

// mix is the gangs and pods of a first decision, in which nothing has been parsed yet.
type mix struct {
	name string
	// sizes is how many different requests the gangs have.
	sizes int
	// stuck adds as many gangs again, which are too large for the room that is left.
	stuck        bool
	antiAffinity bool
}

// firstDecision has five nodes for each gang, each partly taken by a foreign pod.
func firstDecision(m mix, gangs int) time.Duration {
	nodes := 5 * gangs
	b := newBed(nodes)
	random := rand.New(rand.NewPCG(1, 1))
	for i := range nodes {
		pod := newPod(fmt.Sprint("foreign-", i), nodeName(i), 1+random.IntN(4000))
		if m.antiAffinity && i%100 == 0 {
			// The first gang is among the pods that these shun.
			pod.Spec.Affinity = shunning(pod.Name, "early-0")
		}
		b.put(plan.Pods.Resource, pod)
	}
	for i := range gangs {
		b.put(plan.Gangs.Resource, newGang(fmt.Sprint("early-", i), 4000+i%m.sizes*2000/m.sizes, gangSize))
		if m.stuck && i == 0 {
			// This one needs half the nodes whole, and all others wait behind it.
			b.put(plan.Gangs.Resource, newGang("late-0", 12_000, nodes/2))
		} else if m.stuck {
			b.put(plan.Gangs.Resource, newGang(fmt.Sprint("late-", i), 12_000, gangSize))
		}
	}
	if placed := b.decide(); placed != gangs {
		panic(fmt.Sprintf("%d of %d gangs were placed", placed, gangs))
	}
	return b.took
}

func shunning(apps ...string) *corev1.Affinity {
	among := metav1.LabelSelectorRequirement{Key: "app", Operator: metav1.LabelSelectorOpIn, Values: apps}
	term := corev1.PodAffinityTerm{
		TopologyKey:   corev1.LabelHostname,
		LabelSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{among}},
	}
	apart := &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}}
	return &corev1.Affinity{PodAntiAffinity: apart}
}
