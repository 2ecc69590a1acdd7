package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
)

// A request that is withdrawn backs off for 5 minutes, doubling up to 80.
const (
	firstAskBackOff = 5 * time.Minute
	mostAskBackOffs = 4
)

// Ask is a gang's request for nodes.
type Ask struct {
	Since, Until time.Time
	// Members is by set. It is empty once the request is withdrawn.
	Members map[string]intset.Set
	// Zone is empty if any will do, or while the autoscaler chooses the one by a first node.
	OneZone bool
	Zone    string
	Groups  fit.NodeGroups
	// Failures counts the requests in a row that were withdrawn.
	Failures int32
	RetryAt  time.Time
}

// stands is false for nil.
func (a *Ask) stands() bool { return a != nil && len(a.Members) > 0 }

func (a *Ask) backsOff(now time.Time) bool { return a != nil && a.RetryAt.After(now) }

func (a *Ask) withdrawn(now time.Time) *Ask {
	withdrawn := *a
	withdrawn.Members = nil
	withdrawn.Failures++
	withdrawn.RetryAt = now.Truncate(time.Second).Add(firstAskBackOff << min(max(0, a.Failures), mostAskBackOffs))
	return &withdrawn
}

// covering returns the same request if that has the members of a batch already.
func (a *Ask) covering(b Batch) *Ask {
	members := map[string]intset.Set{}
	for _, demand := range b.Demands {
		if !demand.Floats() {
			members[demand.Name] = members[demand.Name].With(demand.Members...)
		}
	}
	if maps.EqualFunc(members, a.Members, func(x, y intset.Set) bool { return x.String() == y.String() }) {
		return a
	}
	changed := *a
	changed.Members = members
	return &changed
}

// mayAsk is false for a gang with device claims. Its placeholders have none, so they would buy nodes without devices.
func (e *entry) mayAsk() bool { return e.queue.Autoscales && !e.ClaimsDevices }

func (e *entry) setAsk(next *Ask) {
	e.result.AskChanged = next != e.Ask
	e.result.Ask = next
}

// settleAsk ends a gang's turn by deciding what it asks for from now on.
func (d *decision) settleAsk(e *entry) {
	if d.memory != nil || (e.Ask == nil && !e.mayAsk()) {
		return
	}
	d.release(e)
	if !e.mayAsk() || e.result.Placed || e.result.Claim != nil || !e.result.Cause.isSet() {
		e.setAsk(nil)
		return
	}
	b := d.worthAskingFor(e)
	if e.OnlySums {
		// Only its pods can show which nodes it needs.
		if len(b.Demands) > 0 && e.result.Sums == SumsUnchanged {
			e.result.Cause = e.admitOnSums(SumsInvited)
		}
		return
	}
	next := d.nextAsk(e, b)
	e.setAsk(next)
	switch {
	case next.stands():
		d.keepFor(e, next, b)
		d.standInLine(e)
		// Its turn decides whether it finds room to reserve, so a rank that it lost for that would come and go.
		e.result.NextRank = cmp.Or(e.result.NextRank, e.Rank)
		d.timer.RecheckBy(next.Until)
		e.result.Cause = awaitsNodes(e)
	case next.backsOff(d.Now):
		d.timer.RecheckBy(next.RetryAt)
		// Only a cause that new nodes would not have removed matters more.
		if len(b.Demands) > 0 || (!e.placed() && e.result.Cause.Reason == tracking.NoRoom) {
			e.result.Cause = nodesOverdue(e, next)
		}
	}
}

// worthAskingFor adds to the cause of a waiting gang why it does not ask, unless the cause says that already.
func (d *decision) worthAskingFor(e *entry) Batch {
	b := d.lackingOnlyNodes(e)
	remark := ""
	switch {
	case len(b.Demands) > 0:
		remark = d.whyInVain(e, b)
	case e.result.Cause.Reason == tracking.NoRoom && !e.placed() && d.quotaNeverAllowsAsk(e):
		remark = noAskForQuota
	}
	if remark == "" {
		return b
	}
	if !e.placed() {
		e.result.Cause.Message += remark
	}
	return Batch{}
}

// nextAsk takes the members that lack only nodes.
func (d *decision) nextAsk(e *entry, b Batch) *Ask {
	stored := e.Ask
	wants := len(b.Demands) > 0
	switch {
	case stored.stands() && !stored.Until.After(d.Now):
		return stored.withdrawn(d.Now)
	case stored.stands() && wants:
		return e.inZoneOfFirstNode(stored).covering(b)
	case stored.stands() && len(e.result.Seats) == 0 && !e.onlyMakesWay():
		// The obstacle may be of the request's own making, so to ask again at once could buy nodes over and over.
		return stored.withdrawn(d.Now)
	case stored.stands():
		return nil
	case !wants || stored.backsOff(d.Now) || !d.hasRoomToAsk(b):
		return stored
	default:
		return d.newAsk(e, b)
	}
}

// inZoneOfFirstNode returns the same request unless the node has come by which the autoscaler was to choose the zone.
func (e *entry) inZoneOfFirstNode(a *Ask) *Ask {
	if !a.OneZone || a.Zone != "" || e.nodesCame == 0 {
		return a
	}
	chosen := *a
	chosen.Zone = e.firstZone
	chosen.OneZone = e.firstZone != ""
	return &chosen
}

// onlyMakesWay is true for a waiting gang that has had no node bought, and whose part of a capability is gone.
func (e *entry) onlyMakesWay() bool {
	return !e.placed() && e.nodesCame == 0 && e.queue.exceedsCapability(e.Required.Demands, nil)
}

func (d *decision) newAsk(e *entry, b Batch) *Ask {
	since := d.Now.Truncate(time.Second)
	a := &Ask{Since: since, Until: since.Add(e.queue.NodeDeadline()), Groups: e.queue.RequiredGroups}
	if e.Ask != nil {
		a.Failures = e.Ask.Failures
	}
	if b.keepsToDomain() {
		d.chooseZone(a, e, b)
	}
	return a.covering(b)
}

// chooseZone stays where the gang is. Otherwise it takes the zone with the most room, and the next after each failure.
func (d *decision) chooseZone(a *Ask, e *entry, b Batch) {
	var nodes []string
	for _, pod := range slices.Concat(e.Pods, e.result.Seats) {
		if len(e.Topology.Rules[pod.Set]) > 0 {
			nodes = append(nodes, pod.Node)
		}
	}
	for _, anchor := range e.Topology.Anchors {
		nodes = append(nodes, anchor.Node)
	}
	for _, node := range nodes {
		a.Zone = cmp.Or(a.Zone, d.cluster.ZoneOf(node))
	}
	zones := d.cluster.ZonesFor(b.Demands)
	if a.Zone == "" && len(zones) > 0 {
		a.Zone = zones[int(max(0, a.Failures))%len(zones)]
	}
	a.OneZone = a.Zone != "" || !slices.Contains(zones, "")
}

func awaitsNodes(e *entry) Cause {
	pods := e.asked.batch.pods()
	message := fmt.Sprintf("waits for nodes for %s", count(pods, "pod"))
	if e.placed() {
		message = fmt.Sprintf("waits for nodes for %s", count(pods, "more pod"))
	}
	if zone := e.result.Ask.Zone; zone != "" {
		message += " in the zone " + zone
	}
	switch room := min(pods, len(e.asked.held)); e.nodesCame {
	case 0:
		message += "; none has come"
	case 1:
		message += fmt.Sprintf("; 1 has come, with room for %d", room)
	default:
		message += fmt.Sprintf("; %d have come, with room for %d", e.nodesCame, room)
	}
	// Some clouds label a node only after it has come, so this does not end the request.
	if cause := e.result.Cause; cause.Reason == tracking.Topology && e.nodesCame > 0 {
		message += "; it " + cause.Message
	}
	return Cause{Reason: tracking.AwaitsNodes, Message: message}
}

func nodesOverdue(e *entry, a *Ask) Cause {
	const format = "did not get the nodes that it asked for, and asks again at %s"
	message := fmt.Sprintf(format, a.RetryAt.UTC().Format(time.RFC3339))
	if cause := e.result.Cause; cause.Reason == tracking.Topology {
		message += "; it " + cause.Message
	}
	return Cause{Reason: tracking.NodesOverdue, Message: message}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// pods leaves out what floats.
func (b Batch) pods() (pods int) {
	for _, demand := range b.Demands {
		if !demand.Floats() {
			pods += demand.Count
		}
	}
	return pods
}
