package kinds

import (
	"testing"

	"sigs.k8s.io/yaml"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/batchjob"
	"muster.dev/muster/internal/kinds/kind"
	"muster.dev/muster/internal/kinds/loadtest"
	"muster.dev/muster/internal/kinds/volcanojob"
	"muster.dev/muster/internal/kinds/workload"
)

func TestAJobWhosePodsAreBeingStoppedIsNotWaiting(t *testing.T) {
	jobs := batchjob.Definition
	vcjobs := volcanojob.Definition
	for _, c := range []struct {
		kind    *kind.Definition
		status  string
		verdict map[string]string
		want    workload.Category
	}{
		{kind: jobs, status: `{conditions: [{type: SuccessCriteriaMet, status: "True"}]}`, want: workload.Completing},
		{kind: jobs, status: `{conditions: [{type: FailureTarget, status: "True"}]}`, want: workload.Failing},
		{kind: vcjobs, status: "{state: {phase: Completing}}", want: workload.Completing},
		{kind: vcjobs, status: "{state: {phase: Terminating}}", want: workload.Failing},
		{kind: vcjobs, status: "{state: {phase: Restarting}}", want: workload.Restarting},
		{kind: vcjobs, status: "{state: {phase: Aborting}}", want: workload.Suspended},
		{kind: vcjobs, status: "{state: {phase: Pending}}", want: workload.Waiting},
		{kind: vcjobs, status: "{}", verdict: map[string]string{"phase": "Failed"}, want: workload.Failing},
		{
			kind:    loadtest.Definition,
			status:  "{}",
			verdict: map[string]string{"state": "Errored"},
			want:    workload.Failing,
		},
	} {
		job := c.kind.Resource.New()
		if err := yaml.UnmarshalStrict([]byte("status: "+c.status), job); err != nil {
			t.Fatal(err)
		}
		ledger := tracking.EncodeLedger(job, map[string]any{"verdict": c.verdict})
		job.SetAnnotations(map[string]string{tracking.LedgerAnnotation: ledger})
		if got := c.kind.Job.State(job).Category(); got != c.want {
			t.Errorf(
				"%s with the status %s and the verdict %v is %s, want %s",
				c.kind.Name,
				c.status,
				c.verdict,
				got,
				c.want,
			)
		}
	}
}
