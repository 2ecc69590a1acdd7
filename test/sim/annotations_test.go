package sim

import (
	"strings"
	"testing"

	"muster.dev/muster/test/script"
)

// The annotations of one object share 256 KiB, and FULL stands for one that leaves no room for a ledger.
func TestAJobWithNoRoomForItsLedgerSaysSo(t *testing.T) {
	const full = 262_100
	for kind, text := range map[string]string{
		"Job": `
pause
job a {completions: 20, parallelism: 20}
patch a FULL
resume
wait 2m
want a blocked~FailedWrite blocked~metadata.annotations:_Too_long made=0
patch a {metadata: {annotations: {note: null}}}
want a blocked= active=20`,
		"Volcano Job": `
node n1 1
vcjob a {tasks: [{name: w, replicas: 1}]}
patch a FULL
succeed a*
wait 2m
want a reason=FailedWrite message~metadata.annotations:_Too_long
patch a {metadata: {annotations: {note: null}}}
want a state=Completed succeeded=1`,
		"LoadTest": `
node n1 8 p
node n2 8 p
pause
loadtest a {}
patch a FULL
resume
wait 2m
want a cause=FailedWrite message~metadata.annotations:_Too_long
patch a {metadata: {annotations: {note: null}}}
want a state=Running cause=DependsOn`,
	} {
		t.Run(kind, func(t *testing.T) {
			annotations := "{metadata: {annotations: {note: " + strings.Repeat("x", full) + "}}}"
			if err := New().Play(script.ParseAll(strings.ReplaceAll(text, "FULL", annotations))); err != nil {
				t.Fatal(err)
			}
		})
	}
}
