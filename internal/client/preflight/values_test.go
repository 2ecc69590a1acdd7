package preflight

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"muster.dev/muster/internal/client/manifest"
)

func TestEachValueThatCannotBeDecodedIsNamed(t *testing.T) {
	const input = `
apiVersion: v1
kind: Pod
metadata: {name: a}
spec:
  containers:
    - {name: good, command: [sleep, "5"], resources: {limits: {memory: 1Gi}}, unknown: 1}
    - args: ls
      command: [sleep, 5]
      env: [{name: A, value: yes}]
      resources: {limits: {cpu: 0.5, memory: 1GB}}
  priority: 3000000000
  volumes: {name: data}
---
{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: "pass word"}, stringData: {b: 1.5}}
---
{apiVersion: example.com/v1, kind: Pod, metadata: {name: a}, spec: 1}
`
	objects, obstacles, err := manifest.Read([]string{"-"}, false, strings.NewReader(input))
	if err != nil || len(obstacles) > 0 {
		t.Fatal(obstacles, err)
	}
	var got []string
	for _, obj := range objects {
		for _, obstacle := range undecodable(obj) {
			got = append(got, obstacle.Field+": "+obstacle.Problem+". "+obstacle.Remedy)
		}
	}
	want := []string{
		"spec.containers[1].args: must be a list, and is a string. Correct the value.",
		"spec.containers[1].command[1]: must be a string, and is an integer. Put the value in quotes.",
		"spec.containers[1].env[0].value: must be a string, and is a boolean (true, false, yes, no, on or off). " +
			"Put the value in quotes.",
		`spec.containers[1].resources.limits.memory: "1GB" is not a quantity. ` +
			"Write a number with an optional suffix, such as 2, 500m, 1G or 1Gi.",
		"spec.priority: is out of range. Correct the value.",
		"spec.volumes: must be a list, and is a mapping. Correct the value.",
		"data.a: illegal base64 data at input byte 4. Correct the value.",
		"stringData.b: must be a string, and is a decimal number. Put the value in quotes.",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
