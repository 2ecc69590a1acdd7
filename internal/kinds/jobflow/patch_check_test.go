package jobflow

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	flow "volcano.sh/apis/pkg/apis/flow/v1alpha1"
)

func TestAFaultOfAPatchIsNotTheTemplates(t *testing.T) {
	const pod = "template: {spec: {restartPolicy: Never, containers: [{name: main, image: a}]}}"
	const slip = "template: {spec: {containers: [{name: mian}]}}"
	f := &flow.JobFlow{ObjectMeta: metav1.ObjectMeta{Name: "f"}}
	template := &flow.JobTemplate{ObjectMeta: metav1.ObjectMeta{Name: "prep"}}
	template.Spec = parseSpec(t, "{tasks: [{name: w, replicas: 1, "+pod+"}]}")
	for patch, want := range map[string]string{
		"{tasks: [{name: w, replicas: 2}]}":                  "",
		"{tasks: [{name: extra, replicas: 1, " + pod + "}]}": "",
		"{tasks: [{name: wrk, replicas: 2}]}":                `the JobTemplate prep has no task "wrk"; it has w`,
		"{tasks: [{name: w, " + slip + "}]}":                 `has no container "mian"`,
		"{minAvailable: 2}":                                  "invalid: spec.minAvailable",
	} {
		step := flow.Flow{Name: "prep", Patch: &flow.Patch{JobSpec: parseSpec(t, patch)}}
		_, err := sampleJob(f, step, template)
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", patch, err, want)
		}
	}
}
