package sim

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/gang"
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
	// maxRests ends a controller that has written again after each of so many rests. Each retry of a job takes one, and
	// so does each wait for nodes.
	maxRests = 40
)

// runFor lets everything run that is not held, for some time and then for a moment more.
func (w *World) runFor(d time.Duration) {
	end := w.now.Add(d)
	for moves := 0; w.failure == nil; moves++ {
		if moves == maxMoves {
			w.fail(string(audit.ItSettles), "The controller never comes to rest")
		}
		if moved := w.move(); moved {
			continue
		}
		next, set := w.nextTimer()
		if !set || next.After(end.Add(aMoment)) {
			break
		}
		w.now = next
	}
	if end.After(w.now) {
		w.now = end
	}
}

// nextTimer is the earlier of the controller's and the autoscaler's.
func (w *World) nextTimer() (time.Time, bool) {
	next, set := w.leader.nextTimer()
	if removal := w.autoscaler.nextRemoval(w.now); !removal.IsZero() && (!set || removal.Before(next)) {
		return removal, true
	}
	return next, set
}

// move lets the watches, or else the controller, or else a stock controller do something.
func (w *World) move() (moved bool) {
	return w.deliverAll() || w.step(0, "") || w.doChore(0)
}

// stopPassingFaults leaves only the refusals.
func (w *World) stopPassingFaults() {
	w.armed = nil
	clear(w.held)
	for len(w.delayed) > 0 {
		w.land(0)
	}
	if w.leader == nil {
		w.boot(0)
	}
}

// settle stops all faults and waits, without a resync, until nothing more happens. Then it checks liveness.
func (w *World) settle() {
	w.policies = nil
	w.stopPassingFaults()
	w.comeToRest()
	w.heed(w.auditor.Settled(w.now))
	w.checkResyncIsIdle()
}

// comeToRest runs until nothing has been written for the longest rest. Deleted pods end meanwhile.
func (w *World) comeToRest() {
	written := -1
	for rests := 0; written != len(w.log)-w.vainFences && w.failure == nil; rests++ {
		if rests == maxRests {
			w.fail(string(audit.ItSettles), "The controller never stops writing")
		}
		w.runFor(0)
		written = len(w.log) - w.vainFences
		terminating := w.podsOnNodes(func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
		w.endPods(terminating, "fail", "143")
		if len(terminating) == 0 {
			w.runFor(longestRest)
		}
	}
	w.checkWhy()
}

// noteFence counts a write of a Gang that changes only its version, while its pods' pins are refused. Each try at such
// a pin has to follow a fence, and a refused write is rightly tried for ever.
func (w *World) noteFence(g, before *v1alpha1.Gang) {
	pin := &request{verb: "patch", ref: plan.Ref{Resource: plan.Pods.Resource, Key: plan.KeyOf(g)}}
	if w.denial(pin) != nil && g.Status.Reason == "Refused" && gang.OnlyFenced(before, g) {
		w.vainFences++
	}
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

// podsOnNodes returns the chosen pods that a kubelet has and that have not ended.
func (w *World) podsOnNodes(chosen func(*corev1.Pod) bool) []*corev1.Pod {
	return slices.DeleteFunc(script.All(w.stage, plan.Pods), func(pod *corev1.Pod) bool {
		return script.Ended(pod) || pod.Spec.NodeName == "" || !chosen(pod)
	})
}

func (w *World) endPods(pods []*corev1.Pod, command string, words ...string) {
	for _, pod := range pods {
		line := script.Line{Command: command, Words: append([]string{"Pod/" + pod.Name}, words...)}
		w.trace("  %s", line)
		if err := w.stage.Do(w.ctx, line); err != nil {
			w.fail("kubelet", "The kubelet could not %s: %v", line, err)
		}
		w.takeInChanges(nil)
	}
}

// succeedAll has the chosen pods succeed, and those that follow them, until there are no more.
func (w *World) succeedAll(chosen func(*corev1.Pod) bool) {
	for w.failure == nil {
		pods := w.podsOnNodes(func(pod *corev1.Pod) bool { return pod.Labels[guardLabel] == "" && chosen(pod) })
		if len(pods) == 0 {
			return
		}
		w.endPods(pods, "succeed")
		w.runFor(0)
	}
}

// finish checks liveness twice: with the pods as they are, and once all that remain have succeeded.
func (w *World) finish() error {
	w.trace("(faults stop)")
	w.settle()
	w.succeedAll(anyPod)
	w.settle()
	w.checkNoPlaceholderIsLeft()
	w.checkSnapshotsUnchanged()
	if w.failure != nil {
		return w.failure
	}
	return nil
}
