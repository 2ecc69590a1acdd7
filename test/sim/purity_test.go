package sim

import (
	"strings"
	"testing"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/test/script"
)

// scribbler decides as another reconciler does, and then changes a Job in its snapshot.
type scribbler struct{ plan.Reconciler }

func (r scribbler) Decide(s plan.Snapshot) plan.Plan {
	decided := r.Reconciler.Decide(s)
	if job := plan.Jobs.Get(s.View, s.Key); job != nil {
		job.Spec.Template.Spec.Containers[0].Image = "scribbled"
	}
	return decided
}

func TestADecisionThatChangesItsSnapshotIsFound(t *testing.T) {
	w := New()
	defer w.close()
	for _, line := range script.ParseAll("job a {}\npause\nsucceed a*\ndeliver all") {
		if err := w.Do(line); err != nil {
			t.Fatal(err)
		}
	}
	for _, task := range w.leader.queue {
		witnessed := task.Reconciler.(*witnessedReconciler)
		witnessed.Reconciler = scribbler{Reconciler: witnessed.Reconciler}
	}
	w.step(0, "")
	w.checkSnapshotsUnchanged()
	if w.failure == nil || !strings.Contains(w.failure.Detail, "scribbled") {
		t.Errorf("the failure is %v", w.failure)
	}
}
