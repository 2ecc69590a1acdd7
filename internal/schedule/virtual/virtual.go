// Package virtual runs the policy forward in virtual time, on plain data. It stands in for all that is around the
// policy on a cluster: decisions are stored, and pods start and stop, in no time.
package virtual

import (
	"time"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/policy"
)

// Scenario is a cluster, and the jobs that it has or will get. Run changes none of it.
type Scenario struct {
	// Input has no Gangs, and the use of its Quotas counts the pods of no job.
	policy.Input
	Jobs []Job
	// Drained names the nodes whose pods are evicted at the start. The caller cordons them.
	Drained []string
	// Until is zero to go on until nothing more happens.
	Until time.Time
	// Decide is nil for the production policy. Another gets all gangs that have arrived and not ended.
	Decide func(policy.Input) policy.Decision
}

// Job is a gang, and what the policy does not know of it.
type Job struct {
	policy.Gang
	// Fresh is what the gang asks for when it has no room. It may be nil for one that has none at the start.
	Fresh *policy.Request
	// Arrival is zero for a job that is there at the start.
	Arrival time.Time
	// Runtime is how long it runs once it is placed. If that is unknown, or has passed at the start, it runs on.
	Runtime time.Duration
	// Expiry is when the job ends whether or not it has run, or zero.
	Expiry time.Time
	// Sums is what the gang of a PodGroup holds once it is admitted or placed.
	Sums fit.Amounts
	// Plain is set for a job that is no gang. Each of its pods takes room as soon as there is any.
	Plain bool
	// ReplacesStopping is set if the job, once evicted, queues again while its pods still stop.
	ReplacesStopping bool
}

// Result is what happened.
type Result struct {
	// Fates has one for each job, in the order of the scenario.
	Fates []Fate
	// End is the time of the last change.
	End       time.Time
	Decisions int
}

// Fate is what became of one job.
type Fate struct {
	// Stints is empty for a job that never had room.
	Stints    []Stint
	Evictions []Eviction
	// Cause is why the job lacks room at the start, once all that can happen at once has.
	Cause policy.Cause
	// End is zero if it is unknown. Expired is set if it is the job's Expiry.
	End     time.Time
	Expired bool
}

// Stint is the time from a placement to the job's end, or to the loss of all its room. That of a group which
// holds only sums has no tenures.
type Stint struct {
	// End is zero if that is unknown.
	Start, End time.Time
	Tenures    []Tenure
	// Domains are those of a gang with a topology, after its latest new seat.
	Domains []v1alpha1.Domain
}

// Tenure is the time for which a pod has its seat. To is zero if that is unknown.
type Tenure struct {
	policy.Seat
	From, To time.Time
}

// Drain is the cause of an eviction that is for no claim.
const Drain v1alpha1.EvictionCause = "Drain"

// Eviction is the loss of some seats.
type Eviction struct {
	At    time.Time
	Cause v1alpha1.EvictionCause
	// Claimant is the place of a job in the scenario. It means nothing for a Drain.
	Claimant int
	// Stint is the place of the one that it befalls.
	Stint int
	Pods  int
	// Whole is set if the gang lost all its room, and queued again.
	Whole bool
}

// Run plays a scenario. It stops early once cancelled, which may be nil, returns true.
func Run(s Scenario, cancelled func() bool) Result { return newRun(s, cancelled).play() }

func (r *run) play() Result {
	r.wakeAll()
	r.drain()
	r.settle()
	r.noteCauses()
	for r.advance() {
		woken := r.wakeAll()
		if woken || r.reached(r.recheck) {
			r.settle()
		}
	}
	return r.result
}
