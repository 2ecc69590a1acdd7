package volcanojob

import (
	"fmt"
	"strings"
	"testing"
)

func TestEachRuleNamesItsField(t *testing.T) {
	const task = `tasks: [{replicas: 1, POD}]`
	if errs := Validate(parse(t, task)); len(errs) > 0 {
		t.Fatal(errs)
	}
	for _, c := range []struct{ spec, want string }{
		{spec: `tasks: []`, want: "spec.tasks"},
		{spec: `tasks: [{replicas: 10001, POD}]`, want: "at most 10000 pods"},
		{spec: `tasks: [{name: default1, POD}, {POD}]`, want: "spec.tasks[1].name"},
		{spec: `tasks: [{name: ` + strings.Repeat("x", 59) + `, replicas: 11, POD}]`, want: "63 characters"},
		{spec: `tasks: [{replicas: 1, minAvailable: 2, POD}]`, want: "spec.tasks[0].minAvailable"},
		{
			spec: `tasks: [{replicas: 3, partitionPolicy: {totalPartitions: 2, partitionSize: 2}, POD}]`,
			want: "spec.tasks[0].replicas",
		},
		{spec: `tasks: [{topologyPolicy: restricted, POD}]`, want: "whole CPUs"},
		{
			spec: `tasks: [{name: a, dependsOn: {name: [b]}, POD}, {name: b, dependsOn: {name: [a]}, POD}]`,
			want: "wait for itself",
		},
		{spec: task + `, minAvailable: 2`, want: "spec.minAvailable"},
		{spec: task + `, queue: root`, want: "spec.queue"},
		{spec: task + `, plugins: {horovod: []}`, want: "spec.plugins"},
		{spec: task + `, plugins: {mpi: []}`, want: `no task "master"`},
		{spec: task + `, volumes: [{mountPath: /a}]`, want: "spec.volumes[0]"},
		{spec: task + `, policies: [{action: RestartJob}]`, want: "either events or an exitCode"},
		{spec: task + `, policies: [{event: PodFailed, action: SyncJob}]`, want: "spec.policies[0].action"},
		{spec: task + `, policies: [{event: OutOfSync, action: RestartJob}]`, want: "spec.policies[0].event"},
		{
			spec: task + `, policies: [{exitCode: 1, action: AbortJob}, {exitCode: 1, action: AbortJob}]`,
			want: "spec.policies[1].exitCode",
		},
		{spec: task + `, policies: [{events: ["*", PodFailed], action: AbortJob}]`, want: "leaves nothing"},
		{spec: `tasks: [{replicas: -1, POD}]`, want: "spec.tasks[0].replicas"},
		{spec: `tasks: [` + strings.Repeat("{POD}, ", 129) + `]`, want: "at most 128 tasks"},
	} {
		if got := fmt.Sprint(Validate(parse(t, c.spec))); !strings.Contains(got, c.want) {
			t.Errorf("%s gives %s, want %q", c.spec, got, c.want)
		}
	}
}

func TestNoFieldIsIgnoredInSilence(t *testing.T) {
	for spec, hard := range map[string]bool{
		`networkTopology: {}`:                                        true,
		`networkTopology: {mode: soft}`:                              false,
		`tasks: [{topologyPolicy: single-numa-node}]`:                true,
		`tasks: [{topologyPolicy: best-effort}]`:                     false,
		`tasks: [{template: {spec: {resourceClaims: [{name: a}]}}}]`: true,
		`policies: [{event: JobUpdated}]`:                            false,
		`plugins: {svc: [--typo]}`:                                   false,
	} {
		if gaps := Gaps(parse(t, spec)); len(gaps) != 1 || gaps[0].Hard != hard {
			t.Errorf("%s gives %#v", spec, gaps)
		}
	}
}
