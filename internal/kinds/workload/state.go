package workload

import (
	"fmt"
	"time"

	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/tracking"
)

// UnclaimedPatience is how long a job may go without any status before the commands point that out.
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
	// Phase is the kind's own word for the state. It is empty until a controller has seen the job.
	Phase string
	// Transition is set while the job's pods are being stopped, for a verdict, a restart or a pause. It means
	// nothing once the job has finished.
	Transition Category
	// Rest is set for a group that asks for no room, and for a parent between its runs.
	Rest Category
	// Reason and Message explain the outcome, or the verdict that is to become it.
	Reason, Message string
	// BlamedIndexes is set if the job has failed because these indexes did.
	BlamedIndexes intset.Set
	// Blocker is why the job starts no more pods. It has a message but no reason if the job's spec asks for none.
	Blocker tracking.Blocker
	// Passing is the cause in the status if that should end by itself, and so is no Blocker.
	Passing   tracking.Blocker
	Suspended bool
	// GaveUp is set if the job has suspended itself by one of its own policies. For a run, that is a failure.
	GaveUp bool

	Active, Succeeded, Failed int
	// Uncounted is set for a kind that does not count the outcomes of pods.
	Uncounted bool
	// Wanted is the number of successes that complete the job, or 0 if no number is fixed.
	Wanted int
	// Unready is set if the job has active pods, and none of them is ready.
	Unready bool

	// Retries counts the restarts of the job as a whole, and RetryCause explains the latest.
	Retries    int
	RetryCause string
	// ToleratesRestarts is set if containers that keep restarting would never end the job.
	ToleratesRestarts bool
	// ReplacesStopping is set if the job asks for a pod's successor while that pod still stops.
	ReplacesStopping bool

	// PriorityClass is the one that orders the job in its queue, or "".
	PriorityClass string
	// Deadline is zero if the job has none.
	Deadline time.Time
	// Expiry is zero unless the job fails at a known time, even if it has had no room by then.
	Expiry time.Time
	// Started is when the job's pods first ran, as far as its status tells, or zero.
	Started time.Time
	// Ended is zero until the job has finished.
	Ended time.Time
	// Notes are further facts for a summary.
	Notes []string
}

// Finished reports whether the job has an outcome.
func (s State) Finished() bool { return s.Outcome != Unfinished }

// Blocked reports whether the job gives a cause for starting no more pods.
func (s State) Blocked() bool { return s.Blocker.Message != "" }

// Unclaimed reports whether no controller has written to the job.
func (s State) Unclaimed() bool { return s.Phase == "" && !s.Blocked() }

// Category is a state in words that are the same for every kind.
type Category string

// The categories of a job that has not finished.
const (
	Waiting   Category = "Waiting"
	Running   Category = "Running"
	Suspended Category = "Suspended"
	// A job is Completing or Failing from its verdict until its pods have stopped.
	Completing Category = "Completing"
	Failing    Category = "Failing"
	Restarting Category = "Restarting"
)

// Category is Succeeded or Failed for a job that has finished.
func (s State) Category() Category {
	switch {
	case s.Outcome == Succeeded:
		return "Succeeded"
	case s.Outcome == Failed:
		return "Failed"
	case s.Transition != "":
		return s.Transition
	case s.Rest != "":
		return s.Rest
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
