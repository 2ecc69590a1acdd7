package tracking

import (
	"strings"
	"testing"
	"time"

	"muster.dev/muster/internal/core/plan"
)

var now = time.Unix(1_700_000_000, 0)

func failedCreate(name string, outcome plan.Outcome, message string) plan.FailedEffect {
	target := plan.Ref{Resource: plan.Pods.Resource, Key: plan.Key{Namespace: "ns", Name: name}}
	return plan.FailedEffect{Verb: plan.Create, Target: target, Outcome: outcome, Message: message, Since: now}
}

func TestOnlyARefusalIsReportedAtOnce(t *testing.T) {
	for outcome, atOnce := range map[plan.Outcome]bool{plan.Refused: true, plan.Conflicted: false, plan.Unknown: false} {
		s := plan.Snapshot{FailedEffects: []plan.FailedEffect{failedCreate("a", outcome, "no")}}
		s.Now = now.Add(Patience - time.Second)
		if _, blocked := BlockerOf(s, Blocker{}); blocked != atOnce {
			t.Errorf("%s is reported early: %t, want %t", outcome, blocked, atOnce)
		}
		s.Now = now.Add(Patience)
		if _, blocked := BlockerOf(s, Blocker{}); !blocked {
			t.Errorf("a lasting %s is not reported", outcome)
		}
	}
}

func TestAStatusIsRewordedOnlyForAnotherFailure(t *testing.T) {
	shown := Describe(failedCreate("a", plan.Refused, "denied, request 1"))
	rival := failedCreate("a", plan.Conflicted, "exists")
	rival.Rival = "kubectl"
	for _, c := range []struct {
		failed plan.FailedEffect
		want   string
	}{
		{failed: failedCreate("a", plan.Refused, "denied, request 2"), want: "ns/a: denied, request 1"},
		{failed: failedCreate("b", plan.Refused, "denied, request 2"), want: "ns/b: denied, request 2"},
		{failed: failedCreate("a", plan.Refused, "exceeded quota: q"), want: "ns/a: exceeded quota: q"},
		{failed: rival, want: `ns/a: exists (last written by "kubectl")`},
	} {
		s := plan.Snapshot{Now: now.Add(Patience), FailedEffects: []plan.FailedEffect{c.failed}}
		if got, _ := BlockerOf(s, shown); got.Message != "Cannot create Pod "+c.want {
			t.Errorf("got %q, want it to end in %q", got.Message, c.want)
		}
	}
}

func TestRefusalsAreToldApart(t *testing.T) {
	for message, want := range map[string]Reason{
		`pods "a" is forbidden: exceeded quota: q, requested: pods=1`:         QuotaExceeded,
		`pods "a" is forbidden: failed quota: q: must specify cpu for: main`:  RequestsMissing,
		`pods "a" is forbidden: violates PodSecurity "baseline:latest": host`: PodSecurity,
		`Pod "a" is invalid: spec.volumes[0]: must specify a volume type`:     FailedCreate,
	} {
		if got := Describe(failedCreate("a", plan.Refused, message)).Cause(); got != want {
			t.Errorf("%s: got %s, want %s", message, got, want)
		}
	}
}

func TestALongRefusalIsCutBetweenCharacters(t *testing.T) {
	got := Clip("x" + strings.Repeat("é", longestMessage))
	if want := "x" + strings.Repeat("é", longestMessage/2-1); got != want {
		t.Errorf("got %d bytes, want %d", len(got), len(want))
	}
}
