package why

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

const (
	adviceToChoose = "change its node selector, affinity or tolerations, or add a node that suits them"
	adviceToShrink = "ask for less, or add larger nodes"
)

// neverFits explains a pod that no node would take even if it were empty, so that waiting cannot help.
func (e *explaining) neverFits(pod *corev1.Pod, needs fit.Amounts) (never bool) {
	if e.Room == nil {
		return false
	}
	largest, suited := e.Room.Emptied().MostFree(pod)
	if suited == 0 {
		e.because("every node is ruled out, however much room it has", adviceToChoose)
		return true
	}
	for _, name := range needs.Names() {
		if needs[name] > largest[name] {
			e.because(
				fmt.Sprintf(
					"a pod needs %s %s, and no suitable node has more than %s in all",
					needs.Text(name),
					name,
					largest.Text(name),
				),
				adviceToShrink,
			)
		}
	}
	return !largest.Covers(needs)
}

func (e *explaining) gangNeverFits() (never bool) {
	for _, set := range gang.Parse(e.Gang).Sets {
		never = never || (set.Wanted.Len() > 0 && e.neverFits(set.Shape(), set.SeatSize()))
	}
	return never
}

func (e *explaining) shortages(pod *corev1.Pod) {
	needs := fit.NeedsOf(pod)
	if e.Room == nil || e.neverFits(pod, needs) {
		return
	}
	most, _ := e.Room.MostFree(pod)
	for _, name := range needs.Names() {
		if needs[name] > most[name] {
			e.because(
				fmt.Sprintf(
					"it needs %s %s; the most that a suitable node has free is %s",
					needs.Text(name),
					name,
					most.Text(name),
				),
				adviceOn("NoRoom"),
			)
		}
	}
}
