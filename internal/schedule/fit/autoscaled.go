package fit

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// removalTaints are those that Cluster Autoscaler and Karpenter put on a node before they drain it.
var removalTaints = []string{"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted"}

// isBeingRemoved holds whatever a pod tolerates.
func isBeingRemoved(n *corev1.Node) bool {
	removes := func(taint corev1.Taint) bool { return slices.Contains(removalTaints, taint.Key) }
	return n.DeletionTimestamp != nil || slices.ContainsFunc(n.Spec.Taints, removes)
}

func (n *node) cameSince(t time.Time) bool { return !n.CreationTimestamp.Time.Before(t) }

// Arrivals selects the nodes that have come for a request.
type Arrivals struct {
	Since time.Time
	// Zone is "" if any will do.
	Zone   string
	Except map[string]bool
}

func (a Arrivals) include(n *node) bool {
	return n.cameSince(a.Since) && !a.Except[n.Name] && (a.Zone == "" || n.Labels[corev1.LabelTopologyZone] == a.Zone)
}

// HoldNewNodes adds as many pods of the demands as fit on the nodes that have come. Pods with a hard topology take all
// the room there, since any domain may be complete first.
func (c *Cluster) HoldNewNodes(demands []Demand, arrivals Arrivals) (held []*Occupant) {
	t := c.newTrial(demands, Limits{})
	for _, n := range c.nodes {
		if arrivals.include(n) {
			t.region = append(t.region, n)
		}
	}
	if len(t.region) == 0 || c.claimObstacle(demands) != "" {
		return nil
	}
	// The oldest go first, so that a later node does not change which ones are held.
	byAge := func(a, b *node) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }
	slices.SortStableFunc(t.region, byAge)
	for _, s := range t.hardestFirst() {
		if !s.offered {
			continue
		}
		if s.KeepsToDomain() {
			s.Count *= len(t.region)
		}
		t.fill(s, false)
		held = append(held, s.placed...)
	}
	return held
}

// RoomFor returns the needs of as many pods of the demands as fit now, in whatever domains. It adds none.
func (c *Cluster) RoomFor(demands []Demand, limits Limits) Amounts {
	defer c.Rollback(c.Checkpoint())
	t := c.newTrial(demands, limits)
	t.exclude(limits.Exclude)
	room := Amounts{}
	for _, s := range t.hardestFirst() {
		if s.offered {
			t.fill(s, false)
			room.Add(s.Needs, len(s.placed))
		}
	}
	return room
}

// SparingNewNodes returns a reservation that leaves alone the nodes which have come since some time.
func (r *Reservation) SparingNewNodes(since time.Time) *Reservation {
	spared := *r
	spared.sparesFrom = since
	spared.spare = nil
	return &spared
}

func (r *Reservation) spares(n *node) bool {
	return !r.sparesFrom.IsZero() && n.cameSince(r.sparesFrom)
}

// ZonesFor returns the zones of the nodes that could hold a pod of the largest demand if they were empty, the one with
// the most room first. Nodes without a zone count as the zone "".
func (c *Cluster) ZonesFor(demands []Demand) []string {
	t := c.newTrial(demands, Limits{})
	if len(t.searches) == 0 {
		return nil
	}
	s := slices.MaxFunc(t.searches, func(a, b *search) int { return cmp.Compare(a.Count, b.Count) })
	room := map[string]int64{}
	for _, n := range c.nodes {
		if s.offered && n.capacity.covers(s.needs) && s.eligibility.includes(n) {
			room[n.Labels[corev1.LabelTopologyZone]] += s.holds(n, nil)
		}
	}
	return slices.SortedFunc(maps.Keys(room), func(a, b string) int {
		return cmp.Or(cmp.Compare(room[b], room[a]), cmp.Compare(a, b))
	})
}

// ZoneOf is "" for a node that has none, or is gone.
func (c *Cluster) ZoneOf(nodeName string) string {
	if n := c.byName[nodeName]; n != nil {
		return n.Labels[corev1.LabelTopologyZone]
	}
	return ""
}
