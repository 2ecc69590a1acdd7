package batchjob

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

// These limits keep the ledger within the 256 KiB that all annotations share.
const (
	maxOpenAttempts = 20_000
	maxGuests       = 1_000
)

// serial numbers the attempts of one Job, from 0.
type serial int

// maxSerial is above what any Job can use: one that made a million pods a day would need 3,000 years.
const maxSerial serial = 1 << 40

// noIndex is the index of a pod that has none, or a malformed one.
const noIndex = -1

// ledger is the part of a Job's state that its status has no field for.
//
// An attempt is spent if its serial is below next and it is not open. Spent is for good,
// so even a stale ledger is right about that. A pod may be created only for an attempt
// that is open in the stored ledger, and released only for one that is spent there.
// Until the first write, the ledger of openFirstAttempts counts as stored.
type ledger struct {
	next serial
	open map[serial]attempt
	// streak is the run of failures since the last success, without per-index limits.
	streak failures
	// retries holds the failures of each unsettled index, with per-index limits.
	retries map[int]failures
	ticket  gang.Ticket
	// hostRound is the latest round of its host's gang that the Job has seen.
	hostRound int
}

type attempt struct {
	index int
	stop  stopIntent
	// guest is the UID of a pod that the Job did not create, and so cannot name.
	guest types.UID
}

// stopIntent is stored before a pod is deleted, and says what that delete will mean.
type stopIntent int

const (
	keepRunning stopIntent = iota
	stopUncounted
	stopAsFailed
)

type failures struct {
	counted, ignored int
	// last is the time from which the back-off counts in Unix seconds, and 0 once it is over. That is the time of the
	// last failure, unless shortenedTo has moved it.
	last int64
}

// retryTime is when the back-off after these failures ends.
func (f failures) retryTime() time.Time {
	const (
		first              = 10 * time.Second
		longest            = 10 * time.Minute
		doublingsToLongest = 6
	)
	if f.last == 0 {
		return time.Time{}
	}
	doublings := min(max(f.counted+f.ignored-1, 0), doublingsToLongest)
	return time.Unix(f.last, 0).Add(min(first<<doublings, longest))
}

// shortenedTo moves the start of the back-off into the past, so that all who read the ledger find its true end without
// knowing the controller's flags. Zero is no limit.
func (f failures) shortenedTo(limit time.Duration) failures {
	excess := f.retryTime().Sub(time.Unix(f.last, 0)) - limit
	if limit > 0 && f.last > 0 && excess > 0 {
		f.last = max(f.last-int64(math.Ceil(excess.Seconds())), 0)
	}
	return f
}

// RetryAt returns the next end of one of a Job's back-offs, or zero.
func RetryAt(job *batchv1.Job, now time.Time) (next time.Time) {
	l, _ := tracking.ReadLedger[ledger](job)
	ends := []time.Time{l.streak.retryTime(), time.Unix(l.ticket.Until, 0)}
	for _, f := range l.retries {
		ends = append(ends, f.retryTime())
	}
	for _, end := range ends {
		if end.After(now) && (next.IsZero() || end.Before(next)) {
			next = end
		}
	}
	return next
}

func newLedger() ledger { return ledger{open: map[serial]attempt{}, retries: map[int]failures{}} }

func (l *ledger) issue(a attempt) serial {
	l.open[l.next] = a
	l.next++
	return l.next - 1
}

func (l *ledger) openSerials() []serial { return slices.Sorted(maps.Keys(l.open)) }

// storedLedger is the ledger's format in the annotation. Rows hold differences from the
// row before, which keeps them short and makes them compress well.
type storedLedger struct {
	Next serial `json:"next"`
	// Open rows are serial, index and stop intent.
	Open   [][3]int             `json:"open,omitempty"`
	Guests map[serial]types.UID `json:"guests,omitempty"`
	// Streak holds the number of failures and the time of the last.
	Streak [2]int64 `json:"streak,omitzero"`
	// Retries rows are index, counted failures, ignored failures and the time of the last.
	Retries   [][4]int64  `json:"retries,omitempty"`
	Ticket    gang.Ticket `json:"gang,omitzero"`
	HostRound int         `json:"hostRound,omitempty"`
}

func (l ledger) MarshalJSON() ([]byte, error) {
	stored := storedLedger{
		Next:      l.next,
		Ticket:    l.ticket,
		HostRound: l.hostRound,
		Guests:    map[serial]types.UID{},
		Streak:    [2]int64{int64(l.streak.counted), l.streak.last},
	}
	var lastSerial serial
	var lastIndex int
	for _, n := range l.openSerials() {
		a := l.open[n]
		stored.Open = append(stored.Open, [3]int{int(n - lastSerial), a.index - lastIndex, int(a.stop)})
		lastSerial = n
		lastIndex = a.index
		if a.guest != "" {
			stored.Guests[n] = a.guest
		}
	}
	lastIndex = 0
	var lastTime int64
	for _, index := range slices.Sorted(maps.Keys(l.retries)) {
		f := l.retries[index]
		row := [4]int64{int64(index - lastIndex), int64(f.counted), int64(f.ignored), f.last - lastTime}
		stored.Retries = append(stored.Retries, row)
		lastIndex = index
		lastTime = f.last
	}
	return json.Marshal(stored)
}

func (l *ledger) UnmarshalJSON(data []byte) error {
	var stored storedLedger
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	*l = newLedger()
	l.ticket = stored.Ticket
	l.hostRound = stored.HostRound
	l.next = stored.Next
	l.streak = failures{counted: int(stored.Streak[0]), last: stored.Streak[1]}
	var n serial
	var index int
	for _, row := range stored.Open {
		n += serial(row[0])
		index += row[1]
		l.open[n] = attempt{index: index, stop: stopIntent(row[2]), guest: stored.Guests[n]}
	}
	index = 0
	var last int64
	for _, row := range stored.Retries {
		index += int(row[0])
		last += row[3]
		l.retries[index] = failures{counted: int(row[1]), ignored: int(row[2]), last: last}
	}
	return nil
}
