package doctor

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"muster.dev/muster/internal/client/jobs"
)

func TestAVolcanoJobWithoutPodsIsListedIfItNamesAnotherScheduler(t *testing.T) {
	const manifest = `{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: train, namespace: vision},
		spec: {schedulerName: %q, tasks: [{name: a, replicas: 1,
		template: {spec: {schedulerName: %q, containers: [{name: main, image: none}]}}}]}}`
	for _, c := range []struct {
		inJob, inTemplate string
		want              int
	}{
		{inJob: "batch", want: 1},
		{inJob: "volcano", inTemplate: "batch", want: 1},
		{inJob: "batch", inTemplate: "default-scheduler"},
		{inJob: "volcano"},
	} {
		obj := decode[*unstructured.Unstructured](t, fmt.Sprintf(manifest, c.inJob, c.inTemplate))
		e := &examination{unfinished: []jobs.Job{jobs.Of(jobs.KindNamed("vcjob"), obj)}}
		dependents := census{}
		e.findJobs(sets.New("volcano", "batch"), dependents)
		if len(dependents) != c.want {
			t.Errorf("with %q in the job and %q in its template, it lists %v", c.inJob, c.inTemplate, dependents)
		}
	}
}
