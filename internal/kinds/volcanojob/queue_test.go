package volcanojob

import (
	"testing"

	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

func TestTheCommandsShowTheDefaultQueueUnlessTheJobNamesOne(t *testing.T) {
	for named, want := range map[string]string{"": "team", "default": "team", "own": "own"} {
		job := &volcano.Job{Spec: volcano.JobSpec{Queue: named}}
		stored := ledger{Ticket: gang.Ticket{DefaultQueue: "team"}}
		job.Annotations = map[string]string{tracking.LedgerAnnotation: tracking.EncodeLedger(job, stored)}
		if queue := Definition.Job.Queue(job); queue != want {
			t.Errorf("a job that names %q is in %q, want %q", named, queue, want)
		}
	}
}
