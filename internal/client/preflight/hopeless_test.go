package preflight

import (
	"fmt"
	"strings"
	"testing"

	"muster.dev/muster/internal/client/forecast"
	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/client/view"
)

func TestAStepThatCanNeverStartIsNamedAtItsFlow(t *testing.T) {
	const template = `{apiVersion: flow.volcano.sh/v1alpha1, kind: JobTemplate, metadata: {name: %s}, spec: {tasks: [
  {name: w, replicas: %d, template: {spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}}}]}}`
	text := strings.Join([]string{
		"{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {allocatable: {cpu: 2}}}",
		fmt.Sprintf(template, "prep", 2),
		fmt.Sprintf(template, "train", 3),
		`{apiVersion: flow.volcano.sh/v1alpha1, kind: JobFlow, metadata: {name: f},
  spec: {flows: [{name: prep}, {name: train, dependsOn: {targets: [prep]}}]}}`,
	}, "\n---\n")
	objects, obstacles, err := manifest.Read([]string{"-"}, false, strings.NewReader(text))
	if err != nil || len(obstacles) > 0 {
		t.Fatal(obstacles, err)
	}
	idle, _ := forecast.Of(view.Objects{}).Apply(objects[:1], "")
	got, err := hopelessOn(t.Context(), idle, submit.Prepare(objects[1:], "default", true))
	const want = "(JobFlow f): its step train can never start: does not fit even on empty nodes"
	if err != nil || len(got) != 1 || !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}
