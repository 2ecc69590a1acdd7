// Package faults is a proxy that makes an API server as late, lossy and contrary as it is allowed to be.
package faults

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Name is a sort of fault.
type Name string

// The faults. All but Lag have a rate.
const (
	Lag         Name = "lag"
	DropWatch   Name = "drop-watch"
	ExpireWatch Name = "expire-watch"
	StaleList   Name = "stale-list"
	Conflict    Name = "conflict"
	Throttle    Name = "throttle"
	ServerError Name = "server-error"
	LostReply   Name = "lost-reply"
	LateWrite   Name = "late-write"
	Crash       Name = "crash"
)

var (
	// OfWrites are the faults that befall a write. A write meets at most one.
	OfWrites = []Name{Conflict, Throttle, ServerError, LostReply, LateWrite, Crash}
	// OfReads are those of lists and watches.
	OfReads = []Name{DropWatch, ExpireWatch, StaleList}
)

const maxLag = 10 * time.Minute

// Mix says how often each fault fires.
type Mix struct {
	Rates map[Name]float64
	// Lags delay watches by the plural name of their resource, or under "" for all others.
	Lags map[string]time.Duration
}

var presets = map[string]string{
	"lossy": "lost-reply=0.1,late-write=0.1,lag=2s",
	"busy":  "conflict=0.1,throttle=0.05,server-error=0.1",
	"stale": "lag=200ms,lag:pods=2s,drop-watch=0.02,expire-watch=0.01,stale-list=1",
	"all": "lag=100ms,lag:pods=1s,drop-watch=0.02,expire-watch=0.01,stale-list=0.5," +
		"conflict=0.05,throttle=0.02,server-error=0.05,lost-reply=0.1,late-write=0.1,crash=0.02",
}

// Presets lists the names of the ready-made mixes.
func Presets() string { return strings.Join(slices.Sorted(maps.Keys(presets)), ", ") }

// Parse reads a list of presets and settings, such as "lossy,lag=1s". Later items override earlier ones.
// Without canCrash, a preset loses its crashes, and asking for them is an error.
func Parse(text string, canCrash bool) (Mix, error) {
	mix := Mix{Rates: map[Name]float64{}, Lags: map[string]time.Duration{}}
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		settings, isPreset := presets[item]
		if !isPreset {
			settings = item
		}
		for setting := range strings.SplitSeq(settings, ",") {
			if err := mix.set(setting); err != nil {
				return Mix{}, err
			}
		}
		if !canCrash && mix.Rates[Crash] > 0 {
			if !isPreset {
				return Mix{}, fmt.Errorf("%q: the proxy alone has no controller to crash", item)
			}
			delete(mix.Rates, Crash)
		}
	}
	if sum := mix.sum(OfWrites); sum > 1+1e-9 {
		return Mix{}, fmt.Errorf(
			"the rates of the faults of a write add up to %.3g, and a write meets at most one",
			sum,
		)
	}
	return mix, nil
}

var lagKey = regexp.MustCompile(`^lag(?::([a-z0-9]+))?$`)

func (m Mix) set(setting string) error {
	key, value, hasValue := strings.Cut(setting, "=")
	rated := slices.Concat(OfReads, OfWrites)
	switch match := lagKey.FindStringSubmatch(key); {
	case match != nil:
		lag, err := time.ParseDuration(value)
		if err != nil || lag < 0 || lag > maxLag {
			return fmt.Errorf("%q: a lag is a duration up to %s, as in %s=2s", setting, maxLag, key)
		}
		m.Lags[match[1]] = lag
	case slices.Contains(rated, Name(key)):
		rate, err := strconv.ParseFloat(value, 64)
		if inRange := rate >= 0 && rate <= 1; err != nil || !inRange {
			return fmt.Errorf("%q: a rate is from 0 to 1, as in %s=0.1", setting, key)
		}
		m.Rates[Name(key)] = rate
	case hasValue:
		return fmt.Errorf(
			"%q is not a fault; there are lag, lag:RESOURCE and %s",
			key,
			strings.Trim(fmt.Sprint(rated), "[]"),
		)
	default:
		return fmt.Errorf("%q is neither a preset (%s) nor a setting such as lost-reply=0.1", setting, Presets())
	}
	return nil
}

func (m Mix) sum(names []Name) (sum float64) {
	for _, name := range names {
		sum += m.Rates[name]
	}
	return sum
}

// Pick turns a random number from 0 to 1 into one of the faults, each at its rate, or into "".
func (m Mix) Pick(chance float64, among ...Name) Name {
	for _, name := range among {
		chance -= m.Rates[name]
		if chance < 0 {
			return name
		}
	}
	return ""
}

func (m Mix) lagOf(resource string) time.Duration {
	if lag, own := m.Lags[resource]; own {
		return lag
	}
	return m.Lags[""]
}
