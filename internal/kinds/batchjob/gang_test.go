package batchjob

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

func TestTheCommandsShowTheDefaultQueueUnlessTheJobNamesOne(t *testing.T) {
	job := &batchv1.Job{Spec: batchv1.JobSpec{ManagedBy: new(ManagedBy)}}
	stored := newLedger()
	stored.ticket.DefaultQueue = "team"
	job.Annotations = map[string]string{tracking.LedgerAnnotation: tracking.EncodeLedger(job, stored)}
	if queue := Definition.Job.Queue(job); queue != "team" {
		t.Errorf("a Job without the label is in %q", queue)
	}
	job.Labels = map[string]string{gang.QueueLabel: "own"}
	if queue := Definition.Job.Queue(job); queue != "own" {
		t.Errorf("a Job with the label is in %q", queue)
	}
}
