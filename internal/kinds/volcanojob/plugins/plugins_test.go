package plugins

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
)

func parse[T any](t *testing.T, text string) *T {
	var value T
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return &value
}

func jobWith(t *testing.T, plugins string) *volcano.Job {
	const tasks = `tasks: [{name: master, replicas: 1}, {name: worker, replicas: 2}]`
	return parse[volcano.Job](t, `{metadata: {name: j}, spec: {plugins: `+plugins+`, `+tasks+`}}`)
}

func TestEachPluginBringsItsObjects(t *testing.T) {
	for plugins, want := range map[string]string{
		`{env: []}`: "[]",
		`{svc: []}`: "[ConfigMap/j-svc Service/j NetworkPolicy/j]",
		`{mpi: []}`: "[ConfigMap/j-svc Service/j NetworkPolicy/j Secret]",
		`{pytorch: [], svc: [--disable-network-policy]}`: "[ConfigMap/j-svc Service/j]",

		`{ray: [--head=master]}`: "[Service/j-head-svc ConfigMap/j-svc Service/j NetworkPolicy/j]",
	} {
		set := Of(jobWith(t, plugins))
		var got []string
		for _, obj := range set.Objects() {
			got = append(got, obj.Resource.Kind+"/"+obj.GetName())
		}
		if _, build := set.Secret(); build != nil {
			got = append(got, "Secret")
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s needs %v, want %s", plugins, got, want)
		}
	}
}

func TestABadArgumentWarnsAndABadPluginFails(t *testing.T) {
	for plugins, want := range map[string]string{
		`{svc: [--inject-hosts-env=false]}`: "0 errors, 0 warnings",
		`{svc: [stray]}`:                    "0 errors, 1 warnings",
		`{pytorch: [--port=high]}`:          "0 errors, 1 warnings",
		`{ray: []}`:                         "1 errors, 0 warnings",
		`{horovod: []}`:                     "1 errors, 0 warnings",
	} {
		set := Of(jobWith(t, plugins))
		if got := fmt.Sprintf("%d errors, %d warnings", len(set.Errors), len(set.Warnings)); got != want {
			t.Errorf("%s gives %s, want %s", plugins, got, want)
		}
	}
}

func TestPluginsAddNothingThatClashesWithTheTemplate(t *testing.T) {
	job := jobWith(t, `{pytorch: [--wait-master-enabled=true], svc: [--inject-hosts-env=false]}`)
	pod := parse[corev1.Pod](t, `{metadata: {name: p}, spec: {
  volumes: [{name: j-svc}],
  initContainers: [{name: wait-for-master, volumeMounts: [{name: j-svc, mountPath: /etc/volcano}]}],
  containers: [{name: main, ports: [{name: pytorchjob-port, containerPort: 1}]}]}}`)
	Of(job).Apply(pod, &job.Spec.Tasks[1], 0)
	pod.Spec.Containers[0].Env = nil
	want := parse[corev1.PodSpec](t, `{hostname: p, subdomain: j,
  volumes: [{name: j-svc}, {name: j-svc-2, configMap: {name: j-svc}}],
  initContainers: [{name: wait-for-master, volumeMounts: [{name: j-svc, mountPath: /etc/volcano}]}],
  containers: [{name: main, volumeMounts: [{name: j-svc-2, mountPath: /etc/volcano}],
    ports: [{name: pytorchjob-port, containerPort: 1}, {containerPort: 23456}]}]}`)
	if diff := cmp.Diff(*want, pod.Spec); diff != "" {
		t.Error(diff)
	}
}
