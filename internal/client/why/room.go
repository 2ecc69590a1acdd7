package why

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

// misfit is why a pod or a gang would not start even if nothing else ran, so that waiting cannot help.
type misfit struct{ cause, advice string }

func (e *explainer) misfits(pod *corev1.Pod, needs fit.Amounts) (found []misfit) {
	if e.Room == nil {
		return nil
	}
	suited := e.Room.LargestFor(fit.ShapeOf(pod))
	largest := suited.Allocatable
	if suited.Nodes == 0 {
		return []misfit{{
			cause:  "every node is ruled out, however much room it has",
			advice: "change its node selector, affinity or tolerations, or add a node that suits them",
		}}
	}
	for _, name := range needs.Names() {
		if needs[name] > largest[name] {
			const tooLarge = "a pod needs %s %s, and no suitable node has more than %s in all"
			found = append(found, misfit{
				cause:  fmt.Sprintf(tooLarge, needs.Text(name), name, largest.Text(name)),
				advice: "ask for less, or add larger nodes",
			})
		}
	}
	return found
}

// gangMisfits returns those of the first pod set that has any, or else those of the whole minimum.
func (e *explainer) gangMisfits() []misfit {
	for _, set := range gang.Parse(e.Gang).Sets {
		if set.Wanted.Len() == 0 {
			continue
		}
		if found := e.misfits(set.Shape(), set.SeatSize()); len(found) > 0 {
			return found
		}
	}
	if e.Gang.Status.PlacedAt != nil {
		return nil
	}
	return e.excesses()
}

// minimum is the room without which the gang does not start.
func (e *explainer) minimum() fit.Amounts {
	needs := fit.Amounts{}
	for _, set := range gang.Parse(e.Gang).Sets {
		needs.Add(set.SeatSize(), set.Needed.Len())
	}
	return needs
}

// excesses are where the minimum is more than all nodes have, or than its queue or a quota allows. A quota with scopes
// may not apply to the gang's pods.
func (e *explainer) excesses() (found []misfit) {
	needs := e.minimum()
	var limit fit.Amounts
	if own := jobs.FindQueue(e.Queues, e.Gang.Spec.Queue); own != nil {
		limit = fit.AmountsOf(own.Share.Limit)
	}
	check := func(name corev1.ResourceName, most fit.Amounts, holder, advice string) {
		if needs[name] > most[name] {
			const tooMuch = "its minimum needs %s %s, and %s only %s in all"
			cause := fmt.Sprintf(tooMuch, needs.Text(name), name, holder, most.Text(name))
			found = append(found, misfit{cause: cause, advice: advice})
		}
	}
	for _, name := range needs.Names() {
		if e.Allocatable != nil {
			check(name, e.Allocatable, "the nodes have", "ask for less, or add nodes")
		}
		if _, limited := limit[name]; limited {
			check(name, limit, "the queue "+e.Gang.Spec.Queue+" may use", adviceForLimit)
		}
		for _, quota := range e.Quotas {
			hard, limited := hardLimit(quota, name)
			if limited && len(quota.Spec.Scopes) == 0 && quota.Spec.ScopeSelector == nil {
				most := fit.AmountsOf(corev1.ResourceList{name: hard})
				check(name, most, "the quota "+quota.Name+" allows", "ask for less, or raise the quota")
			}
		}
	}
	return found
}

func hardLimit(quota *corev1.ResourceQuota, name corev1.ResourceName) (hard resource.Quantity, limited bool) {
	for _, key := range []corev1.ResourceName{name, "requests." + name, "count/" + name} {
		if hard, limited := quota.Spec.Hard[key]; limited {
			return hard, true
		}
	}
	return hard, false
}

func (e *explainer) explainMisfits(found []misfit) {
	for _, m := range found {
		e.because("%s", m.cause)
		e.advise(m.advice)
	}
}

// explainShortages says what a pod that the scheduler cannot place is short of.
func (e *explainer) explainShortages(pod *corev1.Pod) {
	if e.Room == nil {
		return
	}
	needs := fit.NeedsOf(pod)
	if found := e.misfits(pod, needs); len(found) > 0 {
		e.explainMisfits(found)
		return
	}
	most := e.Room.LargestFor(fit.ShapeOf(pod)).Free
	for _, name := range needs.Names() {
		if needs[name] > most[name] {
			const short = "it needs %s %s; the most that a suitable node has free is %s"
			e.because(short, needs.Text(name), name, most.Text(name))
			e.advise(adviceForRoom)
		}
	}
}
