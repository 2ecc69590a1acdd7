package workload

import (
	"fmt"
	"time"
)

// UnclaimedPatience is how long a job may go without any status before that is worth a word.
const UnclaimedPatience = 10 * time.Second

// Outcome is how a job ended.
type Outcome int

// The outcomes of a job.
const (
	Unfinished Outcome = iota
	Succeeded
	Failed
)

// State is where a job stands.
type State struct {
	Outcome Outcome
	// Phase is the kind's own word for that, and is empty until a controller has seen the job.
	Phase                     string
	Reason, Message           string
	Active, Succeeded, Failed int
	// Uncounted is set for a kind that does not count outcomes.
	Uncounted bool
	// Wanted is the number of successes that complete the job, or 0 if that is open.
	Wanted int
	// Notes are further facts for a summary.
	Notes []string
	// Hold is why the job starts no more pods, unless something outside it changes.
	Hold      string
	Suspended bool
	// Unready is set if the job has active pods, and none of them is ready.
	Unready bool
	// Deadline is zero if the job has none, and Ended until it has finished.
	Deadline, Ended time.Time
	// ToleratesRestarts is set if containers that keep restarting would never end the job.
	ToleratesRestarts bool
}

// Unclaimed reports whether no controller has written to the job.
func (s State) Unclaimed() bool { return s.Phase == "" && s.Hold == "" }

// Stage is a state in words that are the same for every kind.
type Stage string

// The stages of a job.
const (
	Waiting   Stage = "Waiting"
	Running   Stage = "Running"
	Suspended Stage = "Suspended"
)

// Stage is Succeeded or Failed for a job that has ended.
func (s State) Stage() Stage {
	switch {
	case s.Outcome == Succeeded:
		return "Succeeded"
	case s.Outcome == Failed:
		return "Failed"
	case s.Suspended:
		return Suspended
	case s.Active > 0 && s.Phase != "Pending" && !s.Unready:
		return Running
	default:
		return Waiting
	}
}

// Successes is "3/10", or "3" if the job wants no fixed number.
func (s State) Successes() string {
	if s.Wanted == 0 {
		return fmt.Sprint(s.Succeeded)
	}
	return fmt.Sprintf("%d/%d", s.Succeeded, s.Wanted)
}

// Counts sums up the job's pods.
func (s State) Counts() string {
	if s.Uncounted {
		return s.Phase
	}
	text := fmt.Sprintf("%s succeeded, %d failed", s.Successes(), s.Failed)
	if s.Active > 0 {
		text += fmt.Sprintf(", %d active", s.Active)
	}
	return text
}
