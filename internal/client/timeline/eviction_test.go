package timeline

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
)

func TestAnEvictionIsMarkedOnItsVictimAndItsClaimant(t *testing.T) {
	const (
		spec  = "spec: {queue: low, size: 4}, "
		part  = "{claimID: a, cause: Reclaim, claimant: default/urgent, claimantQueue: high, members: {w: 2-3}"
		whole = "{claimID: b, cause: Preempt, claimant: default/urgent, claimantQueue: low}"
		told  = "status: {conditions: [{type: DisruptionTarget, status: 'True', " +
			"reason: EvictionByMuster, message: go}]}"
	)
	var h historyBuilder
	ownedBy := func(owners ...metav1.OwnerReference) { h.last().SetOwnerReferences(owners) }
	claims := func(second float64, id string) {
		h.write(second, plan.Gangs.Resource, "urgent-gang", "status: {claim: {id: "+id+"}}")
		ownedBy(metav1.OwnerReference{UID: "urgent", Controller: new(true)})
	}
	h.write(0, plan.VolcanoJobs.Resource, "train", "")
	h.write(0, plan.VolcanoJobs.Resource, "urgent", "")
	ownedBy()
	h.write(0, plan.Pods.Resource, "worker", "")
	claims(1, "a")
	h.write(2, plan.Gangs.Resource, "gang", spec+"status: {evictions: ["+part+"}]}")
	h.write(3, plan.Gangs.Resource, "gang", spec+"status: {evictions: ["+part+", done: true}]}")
	h.write(3, plan.Pods.Resource, "worker", told)
	h.write(4, plan.Pods.Resource, "worker", told)
	claims(4, "b")
	h.write(5, plan.Gangs.Resource, "gang", spec+"status: {state: TakenBack, reason: Evicted, evictions: ["+whole+"]}")

	got := from(&h.History)
	const some = "part above the minimum (2 of 4 pods)"
	const reclaimed = " was evicted for default/urgent, whose queue high reclaims what it had lent"
	want := [][]mark{
		{
			{At: 2, Type: eviction, Text: "The " + some + reclaimed},
			{At: 5, Type: eviction, Text: "The gang of 4 was evicted for default/urgent, which has a higher priority"},
		},
		{
			{At: 2, Type: claim, Text: "Reclaim: evicts the " + some + " of vcjob/train, in the queue low"},
			{At: 5, Type: claim, Text: "Preempt: evicts the gang of 4 of vcjob/train, in the queue low"},
		},
		{{At: 3, Type: eviction, Text: "go"}},
	}
	if diff := cmp.Diff(want, [][]mark{got.Jobs[0].Marks, got.Jobs[1].Marks, got.Pods[0].Marks}); diff != "" {
		t.Error(diff)
	}
}

func TestAnEvictedJobPausesWhileItHasNoPods(t *testing.T) {
	var h historyBuilder
	h.write(0, plan.VolcanoJobs.Resource, "train", "")
	h.write(1, plan.Pods.Resource, "first", "status: {phase: Running}")
	h.write(2, plan.Gangs.Resource, "gang", "status: {state: TakenBack, reason: Evicted}")
	h.write(3, plan.Pods.Resource, "first", "status: {phase: Succeeded}")
	h.write(4, plan.Pods.Resource, "second", "")
	h.write(7, plan.Pods.Resource, "second", "status: {phase: Running}")
	h.write(9, plan.VolcanoJobs.Resource, "train", "status: {state: {phase: Completed}}")
	if diff := cmp.Diff([]pause{{From: 3, To: 7}}, from(&h.History).Jobs[0].Pauses); diff != "" {
		t.Error(diff)
	}
}
