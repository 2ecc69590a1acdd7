package policy

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/schedule/fit"
)

// Memory makes a series of decisions cheap, by keeping the nodes and their pods from each to the next. It decides as
// Decide does, except that its causes quote no numbers, a reservation that nobody could pass has no start, and no
// gang asks for nodes. The zero Memory is ready for use.
//
// All its inputs must have the same Nodes and Catalog. It knows a list of pods by its address, so a list that
// changes must be a new one.
type Memory struct {
	cluster, withoutGangs *fit.Cluster
	foreign               []Pod
	foreignOccupants      []*fit.Occupant
	// total is what the nodes have beside the foreign pods that stay.
	total fit.Amounts
	rooms map[*Seat]*room
	round int
	// everFit has what withoutGangs has answered, since the first in line asks again in each decision.
	everFit map[demands]bool
}

// demands is the address of a list.
type demands struct {
	first *fit.Demand
	count int
}

// mostAnswers bounds everFit where lists are made anew for each decision.
const mostAnswers = 1024

// room is the pods of a gang of which none is leaving.
type room struct {
	occupants []*fit.Occupant
	used      fit.Amounts
	// round is the latest whose input had them.
	round int
}

// Decide is the package's Decide.
func (m *Memory) Decide(in Input) Decision {
	m.follow(in)
	present := m.cluster.Checkpoint()
	defer m.cluster.Rollback(present)
	return decide(func() *decision {
		m.cluster.Rollback(present)
		m.cluster.Commit()
		return newDecisionWith(in, m)
	})
}

// Schedule stands in for the scheduler while work runs. Each call of seat places as many pods of a batch as fit, and
// heeds no gang that waits.
func (m *Memory) Schedule(in Input, work func(seat func(Batch) []Seat)) {
	m.follow(in)
	defer m.cluster.Rollback(m.cluster.Checkpoint())
	work(newDecisionWith(in, m).seatOneByOne)
}

func (d *decision) seatOneByOne(b Batch) (seats []Seat) {
	for _, demand := range b.Demands {
		for _, member := range demand.Members {
			var one Batch
			one.Add(demand.Name, demand.Shape, []int{member})
			placement, fits := d.cluster.Place(one.Demands, fit.Limits{})
			if !fits {
				break
			}
			seats = append(seats, seatsOf(one, placement)...)
		}
	}
	return seats
}

// follow brings the cluster to the pods of an input that are to stay.
func (m *Memory) follow(in Input) {
	if m.cluster == nil {
		m.cluster = fit.New(in.Catalog, in.Nodes)
		m.rooms = map[*Seat]*room{}
	}
	sameForeign := len(in.Foreign) == len(m.foreign) && (len(m.foreign) == 0 || &in.Foreign[0] == &m.foreign[0])
	if m.total == nil || !sameForeign {
		m.followForeign(in.Foreign)
	}
	m.round++
	for i := range in.Gangs {
		m.keep(in.Gangs[i].Pods)
	}
	for first, r := range m.rooms {
		if r.round != m.round {
			m.remove(r.occupants)
			delete(m.rooms, first)
		}
	}
	m.cluster.Commit()
}

func (m *Memory) followForeign(pods []Pod) {
	m.remove(m.foreignOccupants)
	m.foreign = pods
	m.foreignOccupants = nil
	m.withoutGangs = nil
	m.everFit = map[demands]bool{}
	m.total = m.cluster.Capacity()
	for _, pod := range pods {
		if pod.Leaving {
			continue
		}
		if o := m.cluster.Add(pod.Shape, pod.Node); o != nil {
			m.foreignOccupants = append(m.foreignOccupants, o)
			pod.Shape.AddTo(m.total, -1)
		}
	}
	maps.DeleteFunc(m.total, func(_ corev1.ResourceName, amount int64) bool { return amount <= 0 })
}

func (m *Memory) keep(pods []Seat) {
	if r := m.roomOf(pods); r != nil {
		r.round = m.round
		return
	}
	if len(pods) == 0 || slices.ContainsFunc(pods, func(pod Seat) bool { return pod.Leaving }) {
		return
	}
	r := &room{used: fit.Amounts{}, round: m.round}
	for _, pod := range pods {
		r.occupants = append(r.occupants, m.cluster.Add(pod.Shape, pod.Node))
		pod.Shape.AddTo(r.used, 1)
	}
	m.rooms[&pods[0]] = r
}

func (m *Memory) remove(occupants []*fit.Occupant) {
	for _, o := range occupants {
		m.cluster.Remove(o)
	}
}

// roomOf returns nil unless the cluster has the pods already. The memory may be nil.
func (m *Memory) roomOf(pods []Seat) *room {
	if m == nil || len(pods) == 0 {
		return nil
	}
	return m.rooms[&pods[0]]
}

func (m *Memory) couldEverFit(b Batch) bool {
	key := demands{first: &b.Demands[0], count: len(b.Demands)}
	fits, known := m.everFit[key]
	if known {
		return fits
	}
	if len(m.everFit) == mostAnswers {
		clear(m.everFit)
	}
	m.everFit[key] = fitsIn(m.withoutGangs, b, nil)
	return m.everFit[key]
}

// noneCouldPass reports whether no other gang would fit even without a reservation, whose start then decides nothing.
func (d *decision) noneCouldPass(first *entry) bool {
	return !slices.ContainsFunc(d.short, func(e *entry) bool {
		if len(e.Extras) > 0 || e.HoldsSums {
			return true
		}
		return e != first && !e.result.Placed && d.cluster.CouldFit(e.Required.Demands, fit.Limits{})
	})
}

// recall gives a decision what the memory has in place of a new cluster.
func (d *decision) recall(m *Memory) {
	d.memory = m
	d.cluster = m.cluster
	d.total = m.total
	d.quoted = firstFew
	d.named = firstFew
	d.withoutGangs = m.withoutGangs
	m.withoutGangs = d.clusterWithoutGangs()
	m.withoutGangs.Commit()
	for _, pod := range d.Foreign {
		if pod.Leaving {
			d.occupy(pod, nil)
		}
	}
}

// recallRoom takes a room that may be nil, and leaves it as it is when the gang gets more seats or sums.
func (e *entry) recallRoom(r *room) {
	if r == nil {
		return
	}
	e.occupants = slices.Clip(r.occupants)
	e.used = r.used
	if e.Short || len(e.HeldSums) > 0 {
		e.used = maps.Clone(r.used)
	}
}
