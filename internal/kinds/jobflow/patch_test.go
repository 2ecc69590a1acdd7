package jobflow

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/yaml"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	flow "volcano.sh/apis/pkg/apis/flow/v1alpha1"
)

func parseSpec(t *testing.T, text string) (spec volcano.JobSpec) {
	if err := yaml.UnmarshalStrict([]byte(text), &spec); err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestAPatchChangesOnlyWhatItNames(t *testing.T) {
	const pod = "template: {spec: {containers: [{name: main, image: a, env: [{name: A, value: a}]}]}}"
	for name, c := range map[string]struct{ template, patch, want string }{
		"the defaults of the CRD are no values": {
			template: "{queue: q, maxRetry: 7}",
			patch:    "{queue: default, maxRetry: 3, minAvailable: 2}",
			want:     "{queue: q, maxRetry: 7, minAvailable: 2}",
		},
		"a task keeps its containers": {
			template: "{tasks: [{name: m, replicas: 1}, {name: w, replicas: 1, " + pod + "}]}",
			patch:    "{tasks: [{name: w, replicas: 4}]}",
			want:     "{tasks: [{name: m, replicas: 1}, {name: w, replicas: 4, " + pod + "}]}",
		},
		"containers merge by name, in a task that has none": {
			template: "{tasks: [{" + pod + "}]}",
			patch:    "{tasks: [{template: {spec: {containers: [{name: main, image: b}]}}}]}",
			want: "{tasks: [{name: default0, " +
				"template: {spec: {containers: [{name: main, image: b, env: [{name: A, value: a}]}]}}}]}",
		},
		"volumes merge by their paths, and policies are replaced": {
			template: "{volumes: [{mountPath: /a, volumeClaimName: a}, {mountPath: /b}], policies: [{exitCode: 1}]}",
			patch:    "{volumes: [{mountPath: /a, volumeClaimName: c}], policies: [{exitCode: 2}]}",
			want:     "{volumes: [{mountPath: /a, volumeClaimName: c}, {mountPath: /b}], policies: [{exitCode: 2}]}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			template := &flow.JobTemplate{Spec: parseSpec(t, c.template)}
			got, err := specOf(flow.Flow{Patch: &flow.Patch{JobSpec: parseSpec(t, c.patch)}}, template)
			if want := parseSpec(t, c.want); err != nil || !equality.Semantic.DeepEqual(got, want) {
				t.Errorf("got the error %v and:\n%s", err, cmp.Diff(want, got))
			}
			if !equality.Semantic.DeepEqual(template.Spec, parseSpec(t, c.template)) {
				t.Error("the template has changed")
			}
		})
	}
}
