package batchjob

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/core/tracking"
)

func withLedger(text string) *batchv1.Job {
	job := jobNamed("train")
	job.Annotations = map[string]string{tracking.LedgerAnnotation: text}
	return job
}

func TestLedgerOfVersion1StaysReadable(t *testing.T) {
	const text = `{"v":1,"job":"8d0c3c1e-5f0b-4c57-9d55-0a1b2c3d4e5f","state":{"next":9,"open":[[4,2,0],[3,3,1]],` +
		`"guests":{"7":"guest"},"streak":[2,1700000000],"retries":[[2,1,0,1700000100],[3,0,2,-50]]}}`
	got, err := tracking.ReadLedger[ledger](withLedger(text))
	want := ledger{
		next:    9,
		open:    map[serial]attempt{4: {index: 2}, 7: {index: 5, stop: stopUncounted, guest: "guest"}},
		streak:  failures{counted: 2, last: 1700000000},
		retries: map[int]failures{2: {counted: 1, last: 1700000100}, 5: {ignored: 2, last: 1700000050}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestUnusableLedgersAreToldFromNewerOnes(t *testing.T) {
	uid := jobNamed("train").UID
	for text, rebuild := range map[string]bool{
		``:                                   true,
		`not JSON`:                           true,
		`{"v":1,"job":"another","state":{}}`: true,
		`{"v":2,"job":"another","state":{}}`: true,
		fmt.Sprintf(`{"v":1,"job":%q,"deflated":"AAAA"}`, uid): true,
		fmt.Sprintf(`{"v":2,"job":%q,"state":{}}`, uid):        false,
	} {
		_, err := tracking.ReadLedger[ledger](withLedger(text))
		if err == nil || errors.Is(err, tracking.ErrNoLedger) != rebuild {
			t.Errorf("%s: got %v, want a rebuild: %t", text, err, rebuild)
		}
	}
}

// The ledger is as full as the limits allow, and in an order that compresses badly.
func TestFullestLedgerFitsTheAnnotations(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	full := newLedger()
	for i, index := range r.Perm(100_000)[:maxOpenAttempts] {
		a := attempt{index: index, stop: stopIntent(r.IntN(3))}
		if i < maxGuests {
			a.guest = types.UID(fmt.Sprintf("%016x-%016x", r.Uint64(), r.Uint64()))
		}
		full.next += serial(r.IntN(10))
		full.issue(a)
		full.retries[index] = failures{counted: 1 + r.IntN(6), ignored: r.IntN(2)}
	}
	text := tracking.EncodeLedger(jobNamed("train"), full)
	if limit := validation.TotalAnnotationSizeLimitB * 7 / 8; len(text) > limit {
		t.Errorf("the ledger has %d bytes, want at most %d", len(text), limit)
	}
	if got, err := tracking.ReadLedger[ledger](withLedger(text)); err != nil || !reflect.DeepEqual(got, full) {
		t.Errorf("the ledger does not read back as written: %v", err)
	}
}

func TestBackOffDoublesFromTenSecondsToTenMinutes(t *testing.T) {
	for count, want := range map[int]time.Duration{
		1:   10 * time.Second,
		2:   20 * time.Second,
		6:   320 * time.Second,
		7:   10 * time.Minute,
		500: 10 * time.Minute,
	} {
		tally := failures{counted: 1, ignored: count - 1, last: 1000}
		if got := tally.retryTime().Sub(time.Unix(1000, 0)); got != want {
			t.Errorf("after %d failures the wait is %s, want %s", count, got, want)
		}
	}
}

func TestALimitOnlyShortensTheBackOff(t *testing.T) {
	for limit, want := range map[time.Duration]time.Duration{
		0:                       40 * time.Second,
		time.Second:             time.Second,
		2500 * time.Millisecond: 2 * time.Second,
		time.Hour:               40 * time.Second,
	} {
		tally := failures{counted: 3, last: 1000}.shortenedTo(limit)
		if got := tally.retryTime().Sub(time.Unix(1000, 0)); got != want {
			t.Errorf("under a limit of %s the wait is %s, want %s", limit, got, want)
		}
	}
}
