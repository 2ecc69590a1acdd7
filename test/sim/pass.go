package sim

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/verify/faults"
)

// Two faults that only the simulator needs to name: on a real connection they happen by themselves.
const (
	// slowReply lets watches and other passes overtake the reply.
	slowReply faults.Name = "slow-reply"
	// resent applies a write twice and returns the second reply, as client-go's retry can.
	resent faults.Name = "resent"
)

// pass is a call of Engine.Pass, as a coroutine that stops at each request.
type pass struct {
	process *process
	task    engine.Task
	request *request
	// shuffle sets the order of the effects within a step.
	shuffle int
	// informed is how far the watches had got when the pass began.
	informed time.Time

	yield func(*request) bool
	next  func() (*request, bool)
	stop  func()
}

func (p *pass) spread(n int, run func(int)) {
	for i := range n {
		if p.shuffle%2 == 1 {
			i = n - 1 - i
		}
		run((i + p.shuffle/2) % n)
	}
}

func (p *pass) abandon() {
	p.process.current = p
	p.stop()
}

func (w *World) startPass(task engine.Task, shuffle int) {
	leader := w.leader
	leader.queue = slices.DeleteFunc(leader.queue, func(t engine.Task) bool { return t == task })
	p := &pass{process: leader, task: task, shuffle: shuffle, informed: w.informed()}
	p.next, p.stop = iter.Pull(func(yield func(*request) bool) {
		p.yield = yield
		next, err := leader.engine.Pass(w.ctx, task)
		_, ordinary := errors.AsType[*engine.PassError](err)
		if err != nil && !ordinary && strings.Contains(err.Error(), "panicked") {
			w.fail("panic", "%v", err)
		}
		leader.wakeAt(task, next)
	})
	w.passes = append(w.passes, p)
	w.resume(p)
}

func (w *World) resume(p *pass) {
	p.process.current = p
	var running bool
	p.request, running = p.next()
	if !running {
		w.passes = slices.DeleteFunc(w.passes, func(other *pass) bool { return other == p })
		return
	}
	p.request.informed = p.informed
	p.request.sent = w.instant()
	if p.process.deposed() {
		// A real leader sends nothing once its lease has run out, so these writes stand for those already on their way.
		p.request.sent = p.process.deposedAt
	}
}

// step does one of the things that the controller could do next: it starts a pass, or has a request answered.
func (w *World) step(choice int, fault faults.Name) bool {
	tasks := w.startable()
	options := len(w.passes) + len(tasks)
	if options == 0 {
		return false
	}
	if i := choice % options; i >= len(w.passes) {
		w.startPass(tasks[i-len(w.passes)], choice/options)
	} else {
		w.serve(w.passes[i], fault)
	}
	return true
}

func (w *World) serve(p *pass, fault faults.Name) {
	r := p.request
	if r.answered {
		w.resume(p)
		return
	}
	if fault == "" {
		fault = w.takeArmed(r)
	}
	if fault == faults.Crash && p.process == w.leader {
		w.Reached[string(fault)]++
		w.crash()
		return
	}
	w.answer(r, fault)
	if fault != slowReply {
		w.resume(p)
	}
}

func (w *World) answer(r *request, fault faults.Name) {
	// A dry run passes through admission, so it can meet a conflict as a create does.
	conflicts := r.verb == "dry-run" && fault == faults.Conflict
	if !r.write() && fault != faults.ServerError && fault != slowReply && !conflicts {
		fault = ""
	}
	w.Reached[cmp.Or(string(fault), "no fault")]++
	w.trace("    %s %s", r, fault)
	r.answered = true
	refusal := faults.Refusal(fault, r.verb == "create" || conflicts, r.ref.Resource.GroupResource(), r.ref.Name)
	switch {
	case !r.write() && r.sender.deposed():
		r.err = errFenced
	case refusal != nil:
		r.err = refusal
		if fault == faults.LateWrite {
			w.delay(r)
		}
	case fault == faults.LostReply:
		w.apply(r)
		r.reply = nil
		r.err = errConnectionLost
	case fault == resent:
		w.apply(r)
		w.apply(r)
	default:
		w.apply(r)
	}
}

func (w *World) apply(r *request) {
	denial := w.denial(r)
	if denial == nil {
		r.reply, r.err = r.perform()
	} else {
		r.err = denial
		w.Reached["denied"]++
	}
	if r.err != nil {
		w.trace("      %v", r.err)
	}
	if r.write() {
		w.Reached["write"]++
		if r.sender.deposed() {
			w.Reached["write of a deposed leader"]++
		}
		w.takeInChanges(r)
	}
	// A patch is invalid also when it meets a namesake, or adds a finalizer to a pod that has just been deleted.
	malformed := apierrors.IsBadRequest(r.err) || (apierrors.IsInvalid(r.err) && r.verb != "patch")
	// A user can fill a job's annotations so that its ledger does not fit.
	full := apierrors.HasStatusCause(r.err, metav1.CauseTypeTooLong)
	if malformed && !full && denial == nil && r.write() {
		w.fail("invalid write", "The server refused to %s: %v", r, r.err)
	}
}

func (w *World) delay(r *request) {
	late := *r
	w.delayed = append(w.delayed, &late)
}

func (w *World) land(choice int) bool {
	if len(w.delayed) == 0 {
		return false
	}
	i := choice % len(w.delayed)
	r := w.delayed[i]
	w.delayed = slices.Delete(w.delayed, i, i+1)
	w.trace("    %s lands", r)
	w.apply(r)
	return true
}
