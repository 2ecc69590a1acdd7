package sim

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/internal/verify/faults"
	"muster.dev/muster/test/script"
)

// commands are the lines that only a simulation has.
var commands = map[string]func(*World, script.Line) error{
	"pause":  (*World).setPaused,
	"resume": (*World).setPaused,
	"run":    (*World).runLine,
	"settle": (*World).settleLine,
	"wait":   (*World).wait,
	"until":  (*World).until,
	"step":   func(w *World, l script.Line) error { return did(w.step(l.Number(0, 0), faults.Name(l.Word(1)))) },
	"land":   func(w *World, l script.Line) error { return did(w.land(l.Number(0, 0))) },
	"stock":  func(w *World, l script.Line) error { return did(w.doChore(l.Number(0, 0))) },

	"allocate": (*World).allocateLine,

	"fault":    (*World).arm,
	"refuse":   (*World).refuse,
	"lift":     (*World).lift,
	"crash":    (*World).unseat,
	"depose":   (*World).unseat,
	"boot":     (*World).bootLine,
	"defaults": (*World).setDefaults,

	"autoscaler": (*World).startAutoscaler,

	"hold":                     (*World).hold,
	"flow":                     (*World).hold,
	"deliver":                  (*World).onWatch,
	string(faults.DropWatch):   (*World).onWatch,
	string(faults.ExpireWatch): (*World).onWatch,

	"saw":      (*World).saw,
	bystanders: (*World).checkBystanders,
}

func (w *World) setPaused(line script.Line) error {
	w.paused = line.Command == "pause"
	return nil
}

func (w *World) runLine(script.Line) error {
	w.runFor(0)
	return nil
}

func (w *World) settleLine(script.Line) error {
	w.settle()
	return nil
}

func did(something bool) error {
	if !something {
		return errNothingToDo
	}
	return nil
}

// wait is "wait DURATION".
func (w *World) wait(line script.Line) error {
	d, err := time.ParseDuration(line.Word(0))
	switch {
	case err != nil:
		return fmt.Errorf("%w: %w", script.ErrBadLine, err)
	case w.paused:
		w.now = w.now.Add(d)
	default:
		w.runFor(d)
	}
	return nil
}

// until is "until landable" and "until T name=value…". It runs a paused world until a write has been delayed, or
// until the facts hold.
func (w *World) until(line script.Line) error {
	reached := func() bool { return w.stage.Do(w.ctx, script.Line{Command: "want", Words: line.Words}) == nil }
	if line.Word(0) == "landable" {
		reached = func() bool { return len(w.delayed) > 0 }
	}
	for !reached() {
		if moved := w.move(); !moved {
			return errNothingToDo
		}
	}
	return nil
}

type armedFault struct {
	name         faults.Name
	verb, plural string
	// prefix is that of the object's name.
	prefix string
}

// arm is "fault NAME VERB RESOURCE [JOB]". It befalls the next such request. The fault "none" lets one pass.
func (w *World) arm(line script.Line) error {
	name := faults.Name(line.Word(0))
	if !slices.Contains(requestFaults, name) && name != "none" {
		return fmt.Errorf("%w: there is no fault %q", script.ErrBadLine, name)
	}
	fault := armedFault{name: name, verb: line.Word(1), plural: line.Word(2)}
	if job := line.Word(3); job != "" {
		fault.prefix = job + "-"
	}
	w.armed = append(w.armed, fault)
	return nil
}

var requestFaults = append([]faults.Name{slowReply, resent}, faults.OfWrites...)

func (w *World) takeArmed(r *request) faults.Name {
	for i, fault := range w.armed {
		if fault.verb == r.verb && fault.plural == nameOf(r.ref.Resource) &&
			strings.HasPrefix(r.ref.Name, fault.prefix) {
			w.armed = slices.Delete(w.armed, i, i+1)
			return fault.name
		}
	}
	return ""
}

// saw is "saw COUNT|some WHAT", about World.Reached.
func (w *World) saw(line script.Line) error {
	what := strings.Join(line.Words[1:], " ")
	if got := w.Reached[what]; strconv.Itoa(got) != line.Word(0) && (line.Word(0) != "some" || got == 0) {
		return fmt.Errorf("%q happened %d times", what, got)
	}
	return nil
}

// unseat is "crash" and "depose". A deposed leader starts nothing new, and its passes go on.
func (w *World) unseat(line script.Line) error {
	if w.leader == nil {
		return errNothingToDo
	}
	w.Reached[line.Command]++
	if line.Command == "crash" {
		w.crash()
	} else {
		w.leader.deposedAt = w.instant()
		w.leader = nil
	}
	return nil
}

// bootLine is "boot [STALENESS]".
func (w *World) bootLine(line script.Line) error {
	if w.leader != nil {
		return errNothingToDo
	}
	w.boot(line.Number(0, 0))
	return nil
}

// hold is "hold RESOURCE" and "flow RESOURCE".
func (w *World) hold(line script.Line) error {
	w.held[line.Word(0)] = line.Command == "hold"
	return nil
}

// onWatch is "deliver all", "deliver RESOURCE [COUNT]", "drop-watch RESOURCE" and "expire-watch RESOURCE".
func (w *World) onWatch(line script.Line) error {
	if line.Word(0) == "all" {
		return did(w.deliverAll())
	}
	s := w.watchOf(line.Word(0))
	if s == nil {
		return errNothingToDo
	}
	switch line.Command {
	case "deliver":
		moved := 0
		for moved < line.Number(1, 1) && w.pending(s) {
			w.advance(s)
			moved++
		}
		if w.pending(s) {
			w.Reached[string(faults.Lag)]++
		}
		return did(moved > 0)
	case string(faults.DropWatch):
		// A watch resumes where it was, and a list that was on its way is lost.
		s.onTheWire = nil
	case string(faults.ExpireWatch):
		s.onTheWire = nil
		s.mustList = true
	}
	w.Reached[line.Command]++
	return nil
}

// noteOutcome counts the states that jobs reach.
func (w *World) noteOutcome(change *audit.Write) {
	w.noteParent(change)
	switch obj := change.Object.(type) {
	case *grpcv1.LoadTest:
		w.Reached["LoadTest "+string(obj.Status.State)+" "+obj.Status.Reason]++
	case *volcano.Job:
		w.noteVolcanoOutcome(obj)
	case *scheduling.PodGroup:
		w.Reached["PodGroup "+string(obj.Status.Phase)]++
	case *v1alpha1.PodGuard:
		if meta.IsStatusConditionTrue(obj.Status.Conditions, v1alpha1.GuardDegraded) {
			w.Reached["PodGuard degraded"]++
		}
	case *v1alpha1.Gang:
		w.Reached["Gang "+string(obj.Status.State)+" "+obj.Status.Reason]++
		w.noteDevices(obj)
		if before := w.gangsBefore[obj.UID]; before != nil {
			w.noteClaims(change, obj, before.Status)
			w.noteFence(obj, before)
			w.noteRequest(obj, before.Status)
		}
		w.gangsBefore[obj.UID] = obj
		if obj.Spec.Group != nil {
			w.noteGroupsGang(obj)
		}
	case *batchv1.Job:
		for _, c := range obj.Status.Conditions {
			if c.Status == corev1.ConditionTrue {
				w.Reached[string(c.Type)+" "+c.Reason]++
			}
		}
	}
}
