package faults

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestSettingsOverridePresets(t *testing.T) {
	got, err := Parse("lossy, lost-reply=0.5,lag:jobs=0s", false)
	want := Mix{
		Rates: map[Name]float64{LostReply: 0.5, LateWrite: 0.1},
		Lags:  map[string]time.Duration{"": 2 * time.Second, "jobs": 0},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
	if got.lagOf("jobs") != 0 || got.lagOf("pods") != 2*time.Second {
		t.Errorf("the lags are %s for jobs and %s for pods", got.lagOf("jobs"), got.lagOf("pods"))
	}
}

func TestPresetsCrashOnlyWhereTheyCan(t *testing.T) {
	for name := range presets {
		for _, canCrash := range []bool{false, true} {
			if mix, err := Parse(name, canCrash); err != nil || (mix.Rates[Crash] > 0) != (canCrash && name == "all") {
				t.Errorf("%s, canCrash %t: %v, %v", name, canCrash, mix, err)
			}
		}
	}
}

func TestBadMixesSayWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"":                          "neither a preset",
		"losy":                      "all, busy, lossy, stale",
		"lost=1":                    "lost-reply",
		"conflict":                  "from 0 to 1",
		"conflict=10%":              "from 0 to 1",
		"conflict=NaN":              "from 0 to 1",
		"lag=2":                     "a duration",
		"lag:pods=-1s":              "a duration",
		"crash=0.1":                 "no controller to crash",
		"conflict=0.6,throttle=0.6": "add up to 1.2",
	} {
		if _, err := Parse(text, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestEachFaultGetsItsShareOfChances(t *testing.T) {
	mix := Mix{Rates: map[Name]float64{Conflict: 0.25, LostReply: 0.5, DropWatch: 1}}
	got := map[Name]int{}
	for i := range 100 {
		got[mix.Pick(float64(i)/100, OfWrites...)]++
	}
	if diff := cmp.Diff(map[Name]int{Conflict: 25, LostReply: 50, "": 25}, got); diff != "" {
		t.Error(diff)
	}
}
