package forecast

import (
	"testing"
	"time"

	"muster.dev/muster/internal/schedule/policy"
	"muster.dev/muster/internal/schedule/virtual"
)

func TestAJobThatLosesPodsIsStillPastItsEstimate(t *testing.T) {
	request := &policy.Request{Duration: time.Minute, PlacedAt: noon.Add(-time.Hour)}
	p := &play{parts: []*part{{}}}
	p.Now = noon
	p.Jobs = []virtual.Job{{Gang: policy.Gang{Request: request}}}
	p.Fates = []virtual.Fate{{
		Stints:    []virtual.Stint{{Start: request.PlacedAt}},
		Evictions: []virtual.Eviction{{At: noon, Cause: virtual.Drain, Pods: 1}},
	}}
	const want = "loses 1 of its pods now by the drain; is past its estimate, so its end is unknown"
	if got := p.outcomeOf(0).Describe(noon); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
