package virtual

import (
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/policy"
)

const (
	// longLine is how many gangs may wait before the policy is shown only some of them.
	longLine = 128
	// leastDepth lets one gang of a class start without a second try at the decision.
	leastDepth = 2
)

// line is the gangs that wait. To decide about them all at each end of a gang would take time by the square of their
// number. But a gang cannot start while one ahead of it cannot, which wants the same and ends no later. So in a long
// line, such gangs stay out of the policy's sight, and only their demand is counted. Where queues evict, a hidden gang
// could have kept its queue ahead of a borrower, so a turn may then go otherwise.
type line struct {
	length int
	// longest is how many gangs it may have and still show them all.
	longest int
	quotas  map[string][]*corev1.ResourceQuota
	classes map[classKey][]*class
	// ordered has the classes that have members.
	ordered []*class
}

// class is gangs that differ only in their age and their duration.
type class struct {
	// members are in the order of their standing, and demand is their sum.
	members []*job
	demand  fit.Amounts
	example []fit.Demand
	// topology may be nil.
	topology *policy.Topology
	// A member is hidden behind so many others.
	depth int
	// shown is nil until it is worked out again. hiddenDemand is that of the other members.
	shown        []*job
	hiddenDemand fit.Amounts
}

type classKey struct {
	queue, needs               string
	priority, chain, takeBacks int32
	neverEvicts                bool
	obstacle                   policy.Cause
}

func (l *line) classOf(g *policy.Gang) *class {
	demands := g.Required.Demands
	c := &class{demand: fit.Amounts{}, example: demands, topology: g.Topology, depth: leastDepth}
	if len(g.Avoid) > 0 || g.OnlySums || len(g.HeldSums) > 0 || !alike(demands, demands) {
		return c
	}
	key := classKey{
		queue:       g.Queue,
		needs:       fmt.Sprint(fit.Total(demands)),
		priority:    g.Priority,
		chain:       g.EvictionChain,
		takeBacks:   g.TakeBacks,
		neverEvicts: g.NeverEvicts,
		obstacle:    g.Obstacle,
	}
	if len(l.quotas[g.Key.Namespace]) > 0 {
		// Quotas count limits and scopes too, which the demands do not show.
		return c
	}
	for _, known := range l.classes[key] {
		if alike(known.example, demands) && equality.Semantic.DeepEqual(known.topology, g.Topology) {
			return known
		}
	}
	l.classes[key] = append(l.classes[key], c)
	return c
}

// alike is false for pods whose room depends on more than their sizes and nodes, even against themselves.
func alike(a, b []fit.Demand) bool {
	return slices.EqualFunc(a, b, func(a, b fit.Demand) bool { return a.AtLeast(b) && b.AtLeast(a) })
}

func byStanding(a, b *job) int {
	standing := func(j *job) policy.Standing { return policy.Standing{QueuedAt: j.gang.QueuedAt, Key: j.Key} }
	return standing(a).Compare(standing(b))
}

func (l *line) add(j *job) {
	c := l.classOf(&j.gang)
	if len(c.members) == 0 {
		l.ordered = append(l.ordered, c)
	}
	at, _ := slices.BinarySearchFunc(c.members, j, byStanding)
	c.members = slices.Insert(c.members, at, j)
	c.demand.Add(j.gang.Demand, 1)
	j.class = c
	l.length++
	l.touch(j)
}

// remove does nothing for a job that is not in line.
func (l *line) remove(j *job) {
	c := j.class
	if c == nil {
		return
	}
	l.touch(j)
	at, _ := slices.BinarySearchFunc(c.members, j, byStanding)
	c.members = slices.Delete(c.members, at, at+1)
	c.demand.Add(j.gang.Demand, -1)
	j.class = nil
	l.length--
	if len(c.members) == 0 {
		l.ordered = slices.DeleteFunc(l.ordered, func(other *class) bool { return other == c })
	}
}

func (*line) touch(j *job) {
	if c := j.class; c != nil {
		c.shown = nil
		c.depth = leastDepth
	}
}

func (l *line) all() (jobs []*job) {
	for _, c := range l.ordered {
		jobs = append(jobs, c.members...)
	}
	return jobs
}

func (l *line) hides() bool { return l.length > l.longest }

// front returns the jobs that the policy is to see, and their gangs.
func (l *line) front() (jobs []*job, gangs []policy.Gang) {
	for _, c := range l.ordered {
		shown := c.members
		if l.hides() {
			shown = c.front()
		}
		for _, j := range shown {
			gangs = append(gangs, j.gang)
		}
		jobs = append(jobs, shown...)
		if len(shown) < len(c.members) {
			last := &gangs[len(gangs)-1]
			last.Request = new(*last.Request)
			last.Demand = fit.Max(last.Demand, nil)
			last.Demand.Add(c.hiddenDemand, 1)
		}
	}
	return jobs, gangs
}

func (c *class) front() []*job {
	if c.shown != nil {
		return c.shown
	}
	c.hiddenDemand = fit.Max(c.demand, nil)
	// shortest has the least durations so far, in order.
	var shortest []time.Duration
	for _, j := range c.members {
		duration := j.gang.Duration
		if duration == 0 {
			duration = math.MaxInt64
		}
		isCovered := len(shortest) == c.depth && shortest[c.depth-1] <= duration
		if isCovered && j.gang.Rank == 0 && j.gang.Claim == nil {
			continue
		}
		c.shown = append(c.shown, j)
		c.hiddenDemand.Add(j.gang.Demand, -1)
		if j.gang.Claim == nil {
			at, _ := slices.BinarySearch(shortest, duration)
			shortest = slices.Insert(shortest, at, duration)
			shortest = shortest[:min(len(shortest), c.depth)]
		}
	}
	return c.shown
}

// deepen reports whether so many gangs of a class have started or reserved that a hidden one might have started too,
// or made a backlog. It then shows more of that class, for another try at the same decision.
func (l *line) deepen(shown []*job, outcomes []policy.Outcome) (deepened bool) {
	if !l.hides() {
		return false
	}
	served := map[*class]int{}
	for i, j := range shown {
		if outcomes[i].Placed || outcomes[i].NextRank > 0 {
			served[j.class]++
		}
	}
	for c, count := range served {
		if count >= c.depth && len(c.shown) < len(c.members) {
			c.depth = 2 * count
			c.shown = nil
			deepened = true
		}
	}
	return deepened
}
