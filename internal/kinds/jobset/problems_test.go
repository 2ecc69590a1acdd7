package jobset

import (
	"fmt"
	"strings"
	"testing"

	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	"sigs.k8s.io/yaml"

	"muster.dev/muster/internal/kinds/workload"
)

func TestAProblemNamesItsField(t *testing.T) {
	const (
		queued    = "labels: {muster.dev/queue: q}"
		exclusive = "annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack}"
		near      = "annotations: {kueue.x-k8s.io/podset-required-topology: rack}"
		minimum   = "scheduling: {schedulingPolicy: {gang: {minCount: 1}}}"
		inJob     = "spec.replicatedJobs[0].template."
		inPod     = inJob + "spec.template."
		format    = `{metadata: {%s}, spec: {replicatedJobs: [{name: w, replicas: 2, template: {metadata: {%s},
			spec: {template: {metadata: {%s}}, managedBy: muster.dev/job-controller, %s}}}]}}`
	)
	for _, c := range []struct {
		set, job, pod, spec string
		field, text         string
		effect              workload.Effect
	}{
		{set: queued, pod: near},
		{job: queued, pod: near},
		{set: exclusive},
		{set: queued + ", " + exclusive, field: "metadata.", text: "exclusive topology", effect: workload.Waits},
		{set: queued, job: exclusive, field: inJob + "metadata.", text: "exclusive topology", effect: workload.Waits},
		{set: queued, pod: exclusive, field: inPod + "metadata.", text: "exclusive topology", effect: workload.Waits},
		{set: queued + ", " + near, field: "metadata.annotations.kueue", text: "only on a pod template"},
		{set: queued, job: near, field: inJob + "metadata.annotations.kueue", text: "only on a pod template"},
		{pod: near, field: inPod + "metadata.annotations.kueue", text: "give the set the label"},
		{set: queued, job: queued, field: inJob + "metadata.labels.", text: "the queue of their set"},
		{set: queued, spec: minimum, field: inJob + "spec.scheduling.", text: "requires all its pods"},
	} {
		manifest := fmt.Sprintf(format, c.set, c.job, c.pod, c.spec)
		set := &jobset.JobSet{}
		if err := yaml.UnmarshalStrict([]byte(manifest), set); err != nil {
			t.Fatal(err)
		}
		got := setView{}.Problems(set)
		if c.field == "" && len(got) == 0 {
			continue
		}
		named := len(got) == 1 && strings.HasPrefix(got[0].Field, c.field) && strings.Contains(got[0].Text, c.text)
		if c.field == "" || !named || got[0].Effect != c.effect {
			t.Errorf("%s has the problems %v, want %q at %q", manifest, got, c.text, c.field)
		}
	}
}
