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
	for spec, want := range map[string]string{
		`tasks: []`:                             "spec.tasks",
		`tasks: [{replicas: 10001, POD}]`:       "at most 10000 pods",
		`tasks: [{name: default1, POD}, {POD}]`: "spec.tasks[1].name",
		`tasks: [{name: ` + strings.Repeat("x", 59) + `, replicas: 11, POD}]`:                     "63 characters",
		`tasks: [{replicas: 1, minAvailable: 2, POD}]`:                                            "spec.tasks[0].minAvailable",
		`tasks: [{replicas: 3, partitionPolicy: {totalPartitions: 2, partitionSize: 2}, POD}]`:    "spec.tasks[0].replicas",
		`tasks: [{topologyPolicy: restricted, POD}]`:                                              "whole CPUs",
		`tasks: [{name: a, dependsOn: {name: [b]}, POD}, {name: b, dependsOn: {name: [a]}, POD}]`: "wait for itself",
		task + `, minAvailable: 2`:                                                                "spec.minAvailable",
		task + `, queue: root`:                                                                    "spec.queue",
		task + `, plugins: {horovod: []}`:                                                         "spec.plugins",
		task + `, plugins: {mpi: []}`:                                                             `no task "master"`,
		task + `, volumes: [{mountPath: /a}]`:                                                     "spec.volumes[0]",
		task + `, policies: [{action: RestartJob}]`:                                               "either events or an exitCode",
		task + `, policies: [{event: PodFailed, action: SyncJob}]`:                                "spec.policies[0].action",
		task + `, policies: [{event: OutOfSync, action: RestartJob}]`:                             "spec.policies[0].event",
		task + `, policies: [{exitCode: 1, action: AbortJob}, {exitCode: 1, action: AbortJob}]`:   "spec.policies[1].exitCode",
		task + `, policies: [{events: ["*", PodFailed], action: AbortJob}]`:                       "leaves nothing",
	} {
		if got := fmt.Sprint(Validate(parse(t, spec))); !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %q", spec, got, want)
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
