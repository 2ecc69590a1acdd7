package controller

import (
	"maps"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/jobflow"
	"muster.dev/muster/internal/kinds/jobset"
	"muster.dev/muster/internal/kinds/workload"
)

func TestAWaitOfAParentIsMeasuredOnce(t *testing.T) {
	objects := map[*plan.Resource][]plan.Object{}
	add := func(resource *plan.Resource, manifest string) {
		obj := resource.New()
		if err := yaml.UnmarshalStrict([]byte(manifest), obj); err != nil {
			t.Fatal(err)
		}
		objects[resource] = append(objects[resource], obj)
	}
	add(jobset.JobSets.Resource, `metadata: {uid: set, creationTimestamp: "2030-01-01T07:00:00Z",
		labels: {muster.dev/queue: q}}`)
	add(plan.Jobs.Resource, `{metadata: {creationTimestamp: "2030-01-01T07:00:00Z",
		ownerReferences: [{uid: set, controller: true}]}, spec: {managedBy: muster.dev/job-controller}}`)
	add(jobflow.Flows.Resource, `{metadata: {creationTimestamp: "2030-01-01T00:00:00Z"},
		status: {state: {phase: Running}, jobStatusList: [{name: second, state: Pending}]}}`)
	add(plan.VolcanoJobs.Resource, `{metadata: {creationTimestamp: "2030-01-01T08:59:00Z"}, spec: {queue: r}}`)

	counts, waits := countJobs(objects, time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC))
	wantCounts := map[jobGroup]int{
		{kind: "jobset", queue: "q", category: workload.Waiting}: 1,
		{kind: "jobflow", category: workload.Waiting}:            1,
		{kind: "vcjob", queue: "r", category: workload.Waiting}:  1,
	}
	if !maps.Equal(counts, wantCounts) {
		t.Errorf("the counts are %v, want %v", counts, wantCounts)
	}
	wantWaits := map[string]time.Duration{"q": 2 * time.Hour, "r": time.Minute}
	if !maps.Equal(waits, wantWaits) {
		t.Errorf("the longest waits are %v, want %v", waits, wantWaits)
	}
}
