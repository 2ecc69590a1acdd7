package audit_test

import (
	"strings"
	"testing"
	"time"

	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/test/script"
)

func TestABadFileIsRefusedWithItsLine(t *testing.T) {
	const header = `{"format":"muster-history","version":1}` + "\n"
	for text, want := range map[string]string{
		"":          "line 1: this is not a history",
		"kind: Job": "line 1: this is not a history",
		`{"format":"muster-history","version":2}`: "needs a later release",
		header:                                   "line 1: the history is cut off",
		header + `{"write":`:                     "line 2: unexpected end",
		header + `{"write":{"resource":"cats"}}`: `line 2: this release does not audit "cats"`,
		header + `{"end":{}}` + "\n" + header:    "line 3: there is more after the end",
	} {
		if _, err := audit.Load(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestAFileWithoutSendTimesProvesALateCreateByItsFaults(t *testing.T) {
	const createPods = "create /api/v1/namespaces/test/pods"
	lines := script.ParseAll(`
job a {}
pod p
fail Pod/p
patch-status a {uncountedTerminatedPods: {failed: [$p]}}
release p
user delete Pod/p
wait 1s
pod p`)
	for name, c := range map[string]struct {
		request string
		ago     time.Duration
		want    audit.Rule
	}{
		"delayed before the twin went": {request: createPods, ago: 1500 * time.Millisecond, want: audit.LateCreate},
		"delayed after the twin went":  {request: createPods, ago: 500 * time.Millisecond, want: audit.NoSurplusPod},
		"delayed too long ago":         {request: createPods, ago: time.Minute, want: audit.NoSurplusPod},
		"delayed in another namespace": {
			request: "create /api/v1/namespaces/other/pods",
			ago:     1500 * time.Millisecond,
			want:    audit.NoSurplusPod,
		},
	} {
		h := play(t, lines)
		h.End.Settled = false
		h.Faults = []audit.Fault{{At: h.End.At.Add(-c.ago), Name: "late-write", Request: c.request}}
		for _, w := range h.Writes {
			w.Sent = time.Time{}
		}
		found := audit.Judge(saveAndLoad(t, h))
		if len(found) != 1 || found[0].Rule != c.want {
			t.Errorf("%s: found %v, want %s", name, found, c.want)
		}
	}
}
