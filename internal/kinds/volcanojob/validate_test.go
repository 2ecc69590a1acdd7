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
		{spec: `tasks: [` + strings.Repeat("{}, ", 5001) + `]`, want: "at most 5000 tasks"},
		{spec: task + `, volumes: [` + strings.Repeat("{}, ", 257) + `]`, want: "at most 256 volumes"},
		{spec: task + `, policies: [` + strings.Repeat("{}, ", 513) + `]`, want: "at most 512 policies"},
		{spec: `plugins: {pytorch: []}, tasks: [` + strings.Repeat("{POD}, ", 600) + `]`, want: "host variables"},
	} {
		if got := fmt.Sprint(Validate(parse(t, c.spec))); !strings.Contains(got, c.want) {
			t.Errorf("%s gives %s, want %q", c.spec, got, c.want)
		}
	}
}

// numbered repeats an item of a list with the numbers from 1 to count. Its second argument is the number before.
func numbered(format string, count int) string {
	var list strings.Builder
	for i := range count {
		fmt.Fprintf(&list, format+", ", i+1, i)
	}
	return list.String()
}

func TestAJobThatOnlyVolcanosCRDAdmitsIsValid(t *testing.T) {
	const first = `{name: t0, replicas: 1, POD}`
	chain := numbered(`{name: t%d, replicas: 1, dependsOn: {name: [t%d]}, POD}`, 500)
	volumes := numbered(`{mountPath: /v%d, volumeClaimName: c%d}`, 100)
	policies := numbered(`{exitCode: %d, action: AbortJob, timeout: %ds}`, 255)
	for what, spec := range map[string]string{
		"tasks":           `plugins: {svc: []}, tasks: [` + chain + first + `]`,
		"volumes":         `volumes: [` + volumes + `], tasks: [` + first + `]`,
		"policies":        `policies: [` + policies + `], tasks: [` + first + `]`,
		"a task's policy": `tasks: [{policies: [` + policies + `], POD}]`,
	} {
		if errs := Validate(parse(t, spec)); len(errs) > 0 {
			t.Errorf("%s: %v", what, errs[0])
		}
	}
}

func TestOnlyATaskOnACycleIsBlamedForIt(t *testing.T) {
	job := parse(t, `tasks: [
		{name: behind, dependsOn: {name: [b, ahead]}, POD},
		{name: a, dependsOn: {name: [ahead, b]}, POD},
		{name: b, dependsOn: {name: [a, a]}, POD},
		{name: ahead, POD},
		{name: own, dependsOn: {name: [own]}, POD}]`)
	var blamed []any
	for _, err := range Validate(job) {
		blamed = append(blamed, err.BadValue)
	}
	if got := fmt.Sprint(blamed); got != "[b own]" {
		t.Errorf("the blamed tasks are %s", got)
	}
}

func TestNoFieldIsIgnoredInSilence(t *testing.T) {
	for spec, hard := range map[string]bool{
		`tasks: [{topologyPolicy: single-numa-node}]`: true,
		`tasks: [{topologyPolicy: best-effort}]`:      false,
		`policies: [{event: JobUpdated}]`:             false,
		`plugins: {svc: [--typo]}`:                    false,
	} {
		if gaps := Gaps(parse(t, spec)); len(gaps) != 1 || gaps[0].Hard != hard {
			t.Errorf("%s gives %#v", spec, gaps)
		}
	}
}
