package why

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

// misfit is why no node would take a pod even if it were empty, so that waiting cannot help.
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

// gangMisfits returns those of the first pod set that has any.
func (e *explainer) gangMisfits() []misfit {
	for _, set := range gang.Parse(e.Gang).Sets {
		if set.Wanted.Len() == 0 {
			continue
		}
		if found := e.misfits(set.Shape(), set.SeatSize()); len(found) > 0 {
			return found
		}
	}
	return nil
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
