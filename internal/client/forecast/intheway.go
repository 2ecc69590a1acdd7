package forecast

import (
	"iter"
	"slices"
	"sort"
	"time"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/queues"
	"muster.dev/muster/internal/schedule/virtual"
)

// mostInTheWay bounds the jobs that one is said to wait for.
const mostInTheWay = 10

// departure is a job giving up a seat.
type departure struct {
	job int
	at  time.Time
}

// traffic is who leaves which node when, and who stays.
type traffic struct {
	*play
	// byNode is in the order of time.
	byNode map[string][]departure
	// byTime has the jobs by the times of their departures, in Unix nanoseconds.
	byTime map[int64][]int
	// staying has the nodes of the jobs whose ends are unknown.
	staying []stayer
	nodes   *fit.Cluster
	domains *domainSizes
	// withDevices is by job.
	withDevices map[int]bool
	// withoutHolders has all pods that stay, but for those of the jobs with devices. Few forecasts need it.
	withoutHolders func() *fit.Cluster
}

type stayer struct {
	job   int
	nodes []string
	// holdsSums is set if it has room on no node in particular.
	holdsSums bool
}

func (p *play) findJobsInTheWay(jobs []*Job) {
	t := &traffic{play: p, byNode: map[string][]departure{}, byTime: map[int64][]int{}}
	t.nodes = fit.New(p.Catalog, p.Nodes)
	t.domains = newDomainSizes(p.Catalog, p.Nodes)
	for i := range p.Fates {
		t.note(i)
	}
	t.noteDevices()
	for node, departures := range t.byNode {
		slices.SortStableFunc(departures, func(a, b departure) int { return a.at.Compare(b.at) })
		t.byNode[node] = slices.Compact(departures)
	}
	for i, j := range jobs[:len(p.parts)] {
		startsOnArrival := !j.Start.IsZero() && j.Start.Equal(p.Jobs[i].Arrival)
		if j.Outcome != Waits || startsOnArrival || j.Reason == tracking.AwaitsPods {
			continue
		}
		for other := range t.inTheWayOf(i, j) {
			if len(j.WaitsFor) == mostInTheWay {
				break
			}
			if other != i && !slices.Contains(j.WaitsFor, jobs[other].Ref) {
				j.WaitsFor = append(j.WaitsFor, jobs[other].Ref)
			}
		}
	}
}

func (t *traffic) inTheWayOf(job int, j *Job) iter.Seq[int] {
	if !j.Start.IsZero() {
		return t.thatMakeWay(job, j.Start)
	}
	if staying := t.thatStay(job, j.Reason); !isEmpty(staying) {
		return staying
	}
	// Its limit or quota comes free, but by then others have the nodes.
	return t.thatStay(job, tracking.NoRoom)
}

func isEmpty(jobs iter.Seq[int]) bool {
	for range jobs {
		return false
	}
	return true
}

func (t *traffic) note(job int) {
	s := stayer{job: job}
	for _, stint := range t.Fates[job].Stints {
		for _, tenure := range stint.Tenures {
			if tenure.To.IsZero() {
				s.nodes = append(s.nodes, tenure.Node)
			} else if tenure.To.After(t.Now) {
				t.byNode[tenure.Node] = append(t.byNode[tenure.Node], departure{job: job, at: tenure.To})
				t.byTime[tenure.To.UnixNano()] = append(t.byTime[tenure.To.UnixNano()], job)
			}
		}
	}
	s.holdsSums = t.Jobs[job].OnlySums && len(t.Fates[job].Stints) > 0
	if len(s.nodes) > 0 || s.holdsSums {
		t.staying = append(t.staying, s)
	}
}

// thatMakeWay yields the jobs that leave the nodes of another before its start. Unless one of those leaves just then,
// it has waited for a limit or a turn, and so for those that end at that time elsewhere.
func (t *traffic) thatMakeWay(job int, start time.Time) iter.Seq[int] {
	var left []departure
	seen := map[string]bool{}
	for _, tenure := range t.Fates[job].Stints[0].Tenures {
		if !seen[tenure.Node] && tenure.From.Equal(start) {
			left = append(left, t.lastToLeave(tenure.Node, t.Jobs[job].Arrival, start)...)
		}
		seen[tenure.Node] = true
	}
	slices.SortStableFunc(left, func(a, b departure) int { return b.at.Compare(a.at) })
	var jobs []int
	if len(left) == 0 || left[0].at.Before(start) {
		jobs = slices.Clone(t.byTime[start.UnixNano()])
	}
	for _, d := range left {
		// A job without devices that has gone earlier is not what a job with devices has waited for.
		if d.at.Equal(start) || t.withDevices[d.job] || !t.withDevices[job] {
			jobs = append(jobs, d.job)
		}
	}
	return slices.Values(jobs)
}

// lastToLeave returns the last few departures from a node after one time, and by another.
func (t *traffic) lastToLeave(node string, after, by time.Time) []departure {
	all := t.byNode[node]
	countBy := func(at time.Time) int { return sort.Search(len(all), func(i int) bool { return all[i].at.After(at) }) }
	end := countBy(by)
	return all[max(countBy(after), end-mostInTheWay):end]
}

// thatStay yields the jobs with no known end that have what another lacks.
func (t *traffic) thatStay(job int, reason tracking.Reason) iter.Seq[int] {
	waiting := &t.Jobs[job]
	lacksRoom := reason != tracking.Quota && reason != tracking.QueueLimit
	onlyDevices := lacksRoom && t.lacksOnlyDevices(waiting)
	return func(yield func(int) bool) {
		for _, s := range t.staying {
			other := &t.Jobs[s.job]
			var inTheWay bool
			switch reason {
			case tracking.Quota:
				inTheWay = other.Key.Namespace == waiting.Key.Namespace
			case tracking.QueueLimit:
				inTheWay = !other.Plain && shareLimit(t.Queues.Find(waiting.Queue), t.Queues.Find(other.Queue))
			default:
				hasWhatItLacks := !onlyDevices || t.withDevices[s.job]
				inTheWay = hasWhatItLacks && t.hasRoomOf(s, waiting)
			}
			if inTheWay && !yield(s.job) {
				return
			}
		}
	}
}

// shareLimit takes queues that may be nil. A queue without a capability is limited by the guarantees of others.
func shareLimit(own, other *queues.Queue) bool {
	var widest *queues.Queue
	for q := own; q != nil; q = q.Parent {
		if len(q.Capability) > 0 {
			widest = q
		}
	}
	for other != nil && other != widest {
		other = other.Parent
	}
	return other == widest
}

// hasRoomOf reports whether a job stays where another could go.
func (t *traffic) hasRoomOf(s stayer, waiting *virtual.Job) bool {
	if s.holdsSums {
		return true
	}
	for _, demand := range waiting.Required.Demands {
		suits := func(node string) bool {
			return t.nodes.Suits(demand.Shape, node) && t.domains.allow(waiting.Topology, demand, node)
		}
		if slices.ContainsFunc(s.nodes, suits) {
			return true
		}
	}
	return false
}
