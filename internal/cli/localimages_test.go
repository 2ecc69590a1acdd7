package cli

import (
	"strings"
	"testing"

	"muster.dev/muster/internal/client/follow"
	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/kinds/workload"
)

func TestImagesAreAdvisedOnceAJobOrItsPodsHaveFailed(t *testing.T) {
	const job = `{apiVersion: batch/v1, kind: Job, metadata: {name: a},
  spec: {template: {spec: {containers: [{name: main, image: python}]}}}}`
	objects, obstacles, err := manifest.Read([]string{"-"}, false, strings.NewReader(job))
	if err != nil || len(obstacles) > 0 {
		t.Fatal(obstacles, err)
	}
	for _, test := range []struct {
		state workload.State
		want  bool
	}{
		{state: workload.State{Outcome: workload.Failed}, want: true},
		{state: workload.State{Outcome: workload.Unfinished, Failed: 1}, want: true},
		{state: workload.State{Outcome: workload.Unfinished, Retries: 1}, want: true},
		{state: workload.State{Outcome: workload.Unfinished, Active: 1}, want: false},
		{state: workload.State{Outcome: workload.Succeeded, Failed: 1}, want: false},
	} {
		followed := &follow.Job{Object: objects[0].Unstructured, State: test.state}
		if got := failedOutsideItsImage(followed); got != test.want {
			t.Errorf("%+v: got %t", test.state, got)
		}
	}
}
