// Package sim runs the production engine and kinds on one thread, with virtual time, and
// audits every write. A script fixes the order of everything, so it replays exactly.
// docs/testing.md describes the lines.
package sim

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/client/why"
	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/batchjob"
	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/test/model"
	"muster.dev/muster/test/script"
)

// Server is the model API server, or a real one on which nothing else is running.
type Server interface {
	As(manager string) engine.API
	Serves(*plan.Resource) bool
	// Changes returns the writes since the last call, in order.
	Changes() []*audit.Write
}

// World is a server, its users and kubelets, the stock controllers, and Muster.
type World struct {
	// Trace, if set, is told of every line, request and write.
	Trace func(format string, args ...any)
	// Reached counts what has happened, by name.
	Reached map[string]int

	ctx    context.Context
	server Server
	stage  *script.Stage
	now    time.Time
	log    []*audit.Write
	// logOf has the same writes by resource.
	logOf   map[*plan.Resource][]*audit.Write
	auditor *audit.Auditor
	witness witness
	// failure is the first thing that went wrong.
	failure *Failure

	// leader is nil while the controller is down.
	leader *process
	boots  int
	// passes are those under way, of the leader and of deposed ones.
	passes []*pass
	// delayed are requests whose sender has given up or died, and that may still land.
	delayed  []*request
	armed    []armedFault
	policies []policy
	// damaged are the jobs whose ledger was damaged while the controller was at work on them.
	damaged map[types.UID]bool
	// gangsBefore has each Gang's last version, to tell what a write has changed.
	gangsBefore map[types.UID]*v1alpha1.Gang
	vainFences  int
	// held are the watches that deliver nothing after their list, by name, and the scheduler.
	held map[string]bool
	// warnings has the latest event of a failed write about each object.
	warnings why.Warnings
	// autoscaler is nil until a line starts it.
	autoscaler *autoscaler
	// paused keeps everything still between lines.
	paused bool
	// defaults are those of the next controller to start.
	defaults kinds.Defaults
}

// Failure is a broken promise, or another thing that the controller must never do.
type Failure struct {
	// Class is the same for failures that a shrunk script may swap for one another.
	Class  string
	Detail string
}

func (f *Failure) Error() string { return f.Detail }

// epoch is when every simulation on the model starts.
var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// New returns a world on the model server.
func New() *World {
	const namespace = "test"
	w := &World{now: epoch}
	server := model.New(w.clock)
	obj := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
	if _, err := server.As("user").Create(context.Background(), plan.Namespaces.Ref(obj), obj); err != nil {
		panic(err)
	}
	return w.start(context.Background(), server, namespace)
}

// NewOn returns a world in an empty namespace of a real server.
func NewOn(ctx context.Context, server Server, namespace string) *World {
	return (&World{now: time.Now()}).start(ctx, server, namespace)
}

func (w *World) start(ctx context.Context, server Server, namespace string) *World {
	w.ctx = ctx
	w.server = server
	w.auditor = audit.New(0)
	w.logOf = map[*plan.Resource][]*audit.Write{}
	w.witness.seen = map[plan.Object]bool{}
	w.damaged = map[types.UID]bool{}
	w.gangsBefore = map[types.UID]*v1alpha1.Gang{}
	w.Reached = map[string]int{}
	w.held = map[string]bool{}
	w.stage = script.NewStage(server.As("user"), namespace, w.clock)
	w.stage.ManagedBy = batchjob.ManagedBy
	w.takeInChanges(nil)
	w.boot(0)
	w.runFor(0)
	return w
}

func (w *World) clock() time.Time { return w.now }

// instant is the time plus a nanosecond for each write so far. It orders what happens while virtual time stands still.
func (w *World) instant() time.Time { return w.now.Add(time.Duration(len(w.log))) }

func (w *World) trace(format string, args ...any) {
	if w.Trace != nil {
		w.Trace(format, args...)
	}
}

func (w *World) fail(class, format string, args ...any) {
	if w.failure == nil {
		w.failure = &Failure{Class: class, Detail: fmt.Sprintf(format, args...)}
	}
}

// takeInChanges audits what the last request wrote. by is nil unless that was the controller's.
func (w *World) takeInChanges(by *request) {
	for _, change := range w.server.Changes() {
		w.log = append(w.log, change)
		w.logOf[change.Resource] = append(w.logOf[change.Resource], change)
		change.At = w.instant()
		if by != nil {
			change.ByController = true
			change.Sent = by.sent
			change.Informed = by.informed
		}
		w.stage.Observe(change.Resource, change.Object, change.Change == audit.Removed)
		w.trace("      %s", change)
		w.noteOutcome(change)
		w.heed(w.auditor.Observe(change))
		w.surveyDemand()
	}
}

func (w *World) heed(found []audit.Finding) {
	for _, f := range found {
		w.Reached[string(f.Rule)]++
		if f.Broken() && !w.followsFromDamage(f) {
			w.fail(string(f.Rule), "%s", f)
		}
	}
}

// Play carries out a scenario, and then checks that everything settles.
func (w *World) Play(lines []script.Line) error {
	defer w.close()
	for _, line := range lines {
		if err := w.doAndAskWhy(line); err != nil {
			return fmt.Errorf("%s: %w", line, err)
		}
	}
	if len(w.armed) > 0 {
		return fmt.Errorf("no request met the fault %v", w.armed[0])
	}
	return w.finish()
}

// Do carries out a line. It returns a *Failure if the controller has done wrong.
func (w *World) Do(line script.Line) (err error) {
	w.trace("%s", line)
	if command, own := commands[line.Command]; own {
		err = command(w, line)
	} else {
		err = w.stage.Do(w.ctx, line)
		w.takeInChanges(nil)
	}
	if err == nil && line.Command == "damage" {
		w.noteDamage()
	}
	if err == nil && !w.paused {
		w.runFor(0)
	}
	if w.failure != nil {
		return w.failure
	}
	return err
}

var errNothingToDo = errors.New("there is nothing to do that to")

// close ends the passes that are under way.
func (w *World) close() {
	for _, p := range w.passes {
		p.abandon()
	}
	w.passes = nil
}
