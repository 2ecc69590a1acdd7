package virtual

import (
	"cmp"
	"slices"
	"time"

	"muster.dev/muster/internal/schedule/admission"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/policy"
)

// job is a Job within one run.
type job struct {
	*Job
	place int
	fate  *Fate
	// gang is what the policy sees. Its Request is the run's own, and its Pods are replaced and never edited.
	gang policy.Gang
	// class is set while the job is in line.
	class *class
	// podKind is set once a plain job has arrived.
	podKind *podKind
	// These are zero unless they are still to come.
	arrival, end, givesUpAt time.Time
}

func (j *job) fresh() *policy.Request { return cmp.Or(j.Fresh, j.Request) }

func (j *job) isDone() bool { return !j.fate.End.IsZero() }

func (j *job) isPlaced() bool { return len(j.fate.Stints) > 0 && j.stint().End.IsZero() }

func (j *job) stint() *Stint { return &j.fate.Stints[len(j.fate.Stints)-1] }

func (j *job) noteEviction(eviction Eviction) {
	eviction.Stint = len(j.fate.Stints) - 1
	j.fate.Evictions = append(j.fate.Evictions, eviction)
}

// reset leaves the job with a request and no room.
func (j *job) reset(request *policy.Request) {
	j.gang = j.Gang
	j.gang.Request = new(*request)
	j.gang.Creating = false
	j.gang.Pods = nil
	j.end = time.Time{}
	j.givesUpAt = time.Time{}
}

func (r *run) start(j *job, at time.Time) {
	j.gang.PlacedAt = at
	j.fate.Stints = append(j.fate.Stints, Stint{Start: at})
	if topology := j.gang.Topology; topology != nil {
		j.stint().Domains = topology.Domains
	}
	r.startClock(j, at)
	if !j.Plain {
		r.line.remove(j)
		place, _ := slices.BinarySearchFunc(r.placed, j, byKey)
		r.placed = slices.Insert(r.placed, place, j)
	}
}

func (r *run) startClock(j *job, at time.Time) {
	if end := at.Add(j.Runtime); j.Runtime > 0 && !end.Before(r.Now) {
		j.end = end
		r.setAlarm(j, end)
	}
}

func (r *run) seat(j *job, seats []policy.Seat) {
	for _, seat := range seats {
		j.stint().Tenures = append(j.stint().Tenures, Tenure{Seat: seat, From: r.Now})
	}
	j.gang.Pods = slices.Concat(j.gang.Pods, seats)
	r.noteSeats(j)
}

// unseat returns how many seats it has taken.
func (r *run) unseat(j *job, goes func(policy.Seat) bool) (count int) {
	tenures := j.stint().Tenures
	// The tenures that last are in the order of the pods.
	pods := j.gang.Pods
	var staying []policy.Seat
	for i := range tenures {
		if !tenures[i].To.IsZero() {
			continue
		}
		if goes(pods[0]) {
			tenures[i].To = r.Now
			count++
		} else {
			staying = append(staying, pods[0])
		}
		pods = pods[1:]
	}
	if count > 0 {
		j.gang.Pods = staying
		r.noteSeats(j)
	}
	return count
}

// noteSeats brings a placed job's request up to date with its seats.
func (r *run) noteSeats(j *job) {
	r.foreignIsStale = r.foreignIsStale || j.Plain
	r.result.End = r.Now
	if j.isDone() {
		return
	}
	g := &j.gang
	seated := make(map[gang.Seat]bool, len(g.Pods))
	// No pod exists here, so quotas count all seats as promised.
	g.Idle = map[string]int{}
	for _, pod := range g.Pods {
		seated[gang.Seat{Set: pod.Set, Member: pod.Member}] = true
		g.Idle[pod.Set]++
	}
	if g.Ending {
		return
	}
	g.Required = unseatedOf(j.fresh().Required, seated)
	g.Extras = unseatedExtras(j.fresh().Extras, seated)
	g.Short = len(g.Required.Demands)+len(g.Extras) > 0
	r.noteCompleteness(j, len(seated))
}

// noteCompleteness knows that a required pod which is replaced does its work again.
func (r *run) noteCompleteness(j *job, seats int) {
	lacking := 0
	for _, demand := range j.gang.Required.Demands {
		lacking += demand.Count
	}
	switch {
	case j.Plain:
		return
	case lacking > 0 && j.givesUpAt.IsZero():
		j.end = time.Time{}
		j.givesUpAt = r.Now.Add(admission.Patience(seats + lacking))
		r.setAlarm(j, j.givesUpAt)
	case lacking == 0 && !j.givesUpAt.IsZero():
		j.givesUpAt = time.Time{}
		r.startClock(j, r.Now)
	}
}

func unseatedOf(all policy.Batch, seated map[gang.Seat]bool) (unseated policy.Batch) {
	for _, demand := range all.Demands {
		if !demand.Floats() {
			unseated.Add(demand.Name, demand.Shape, without(demand.Members, demand.Name, seated))
		}
	}
	return unseated
}

func unseatedExtras(all []policy.Extras, seated map[gang.Seat]bool) (unseated []policy.Extras) {
	for _, extras := range all {
		left := policy.Extras{Set: extras.Set, Shape: extras.Shape, With: unseatedOf(extras.With, seated)}
		for _, group := range extras.Groups {
			if members := without(group, extras.Set, seated); len(members) > 0 {
				left.Groups = append(left.Groups, members)
			}
		}
		if len(left.Groups) > 0 {
			unseated = append(unseated, left)
		}
	}
	return unseated
}

func without(members []int, set string, seated map[gang.Seat]bool) (left []int) {
	for _, member := range members {
		if !seated[gang.Seat{Set: set, Member: member}] {
			left = append(left, member)
		}
	}
	return left
}
