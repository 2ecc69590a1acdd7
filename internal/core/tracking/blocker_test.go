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
	for _, outcome := range []plan.Outcome{plan.Refused, plan.Conflicted, plan.Unknown} {
		atOnce := outcome == plan.Refused
		s := plan.Snapshot{FailedEffects: []plan.FailedEffect{failedCreate("a", outcome, "no")}}
		s.Now = now.Add(Patience - time.Second)
		if _, blocked := BlockerOf(s); blocked != atOnce {
			t.Errorf("%s is reported early: %t, want %t", outcome, blocked, atOnce)
		}
		s.Now = now.Add(Patience)
		if _, blocked := BlockerOf(s); !blocked {
			t.Errorf("a lasting %s is not reported", outcome)
		}
	}
}

func TestABlockerDescribesItsFailureInAnyWording(t *testing.T) {
	shown := Describe(failedCreate("a", plan.Refused, "denied, request 1"))
	if !shown.Describes(failedCreate("a", plan.Refused, "denied, request 2")) {
		t.Error("another request ID makes it another failure")
	}
	for _, other := range []plan.FailedEffect{
		failedCreate("b", plan.Refused, "denied, request 1"),
		failedCreate("a", plan.Refused, "exceeded quota: q"),
		failedCreate("a", plan.Conflicted, "denied, request 1"),
	} {
		if shown.Describes(other) {
			t.Errorf("%q describes %+v", shown.Message, other)
		}
	}
}

func TestAConflictNamesItsRival(t *testing.T) {
	failed := failedCreate("a", plan.Conflicted, "exists")
	failed.Rival = "kubectl"
	want := Blocker{Reason: Conflict, Message: `Cannot create Pod ns/a: exists (last written by "kubectl")`}
	if got := Describe(failed); got != want {
		t.Errorf("got %+v", got)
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
	got := Clip("x" + strings.Repeat("é", LongestMessage))
	if want := "x" + strings.Repeat("é", LongestMessage/2-1); got != want {
		t.Errorf("got %d bytes, want %d", len(got), len(want))
	}
}
