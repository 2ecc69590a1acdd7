package sim

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/test/script"
)

const (
	// aMoment is how much time may pass between two lines, for quick retries.
	aMoment = 100 * time.Millisecond
	// longestRest is above the longest back-off, and below the resync.
	longestRest = 11 * time.Minute
	// maxMoves is far more than any script needs, and ends a controller that spins.
	maxMoves = 20_000
)

// runFor lets everything run that is not held, for some time and then for a moment more.
func (w *World) runFor(d time.Duration) {
	end := w.now.Add(d)
	for moves := 0; w.failure == nil; moves++ {
		if moves == maxMoves {
			w.fail(string(audit.ItSettles), "The controller never comes to rest")
		}
		if w.deliverAll() || w.step(0, "") || w.doChore(0) {
			continue
		}
		next, set := w.leader.nextTimer()
		if !set || next.After(end.Add(aMoment)) {
			break
		}
		w.now = next
	}
	if end.After(w.now) {
		w.now = end
	}
}

func (w *World) deliverAll() (moved bool) {
	if w.leader == nil {
		return false
	}
	for _, s := range w.leader.watches {
		for (s.mustList || !w.held[nameOf(s.resource)]) && w.advance(s) {
			moved = true
		}
	}
	return moved
}

// settle stops all faults and waits, without a resync, until nothing more happens. Then it checks liveness.
func (w *World) settle() {
	w.armed = nil
	w.policies = nil
	clear(w.held)
	for w.land(0) {
	}
	if w.leader == nil {
		w.boot(0)
	}
	for rounds, written := 0, -1; written != len(w.log) && w.failure == nil; rounds++ {
		if rounds == 20 {
			w.fail(string(audit.ItSettles), "The controller never stops writing")
		}
		w.runFor(0)
		written = len(w.log)
		if !w.endPods(func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }, "fail", "143") {
			w.runFor(longestRest)
		}
	}
	w.heed(w.auditor.Settled(w.now), nil)
	w.checkResyncIsIdle()
}

func (w *World) checkResyncIsIdle() {
	if w.failure != nil {
		return
	}
	// A create that is refused, or whose name is another's, is rightly tried for ever.
	accepted := func() int { return w.Reached["write"] - w.Reached["outcome refused"] - w.Reached["outcome conflict"] }
	written := len(w.log)
	before := accepted()
	w.leader.engine.Resync()
	w.runFor(0)
	switch {
	case len(w.log) > written:
		w.fail(string(audit.ItSettles), "Only a resync brought about %s", w.log[written])
	case accepted() > before:
		w.fail(string(audit.ItSettles), "A settled controller sends writes that change nothing")
	}
}

// endPods has the kubelet end those of the pods that have not ended, and reports whether there were any.
func (w *World) endPods(which func(*corev1.Pod) bool, command string, words ...string) bool {
	pods := slices.DeleteFunc(
		script.All(w.stage, plan.Pods),
		func(pod *corev1.Pod) bool { return script.Ended(pod) || pod.Spec.NodeName == "" || !which(pod) },
	)
	for _, pod := range pods {
		line := script.Line{Command: command, Words: append([]string{"Pod/" + pod.Name}, words...)}
		w.trace("  %s", line)
		if err := w.stage.Do(w.ctx, line); err != nil {
			w.fail("kubelet", "The kubelet could not %s: %v", line, err)
		}
		w.takeInChanges(nil)
	}
	return len(pods) > 0
}

// finish checks liveness twice: with the pods as they are, and once all that remain have succeeded.
func (w *World) finish() error {
	w.trace("(faults stop)")
	w.settle()
	for w.failure == nil && w.endPods(func(pod *corev1.Pod) bool { return pod.Labels[guardLabel] == "" }, "succeed") {
		w.runFor(0)
	}
	w.settle()
	if w.failure != nil {
		return w.failure
	}
	return nil
}
