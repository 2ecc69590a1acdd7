package admission

import (
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/policy"
)

// claimOf reads a stored claim, or returns nil.
func claimOf(roster *gang.Roster) *policy.Claim {
	stored := roster.Status.Claim
	if stored == nil || len(stored.Victims) == 0 || stored.ID == "" {
		return nil
	}
	c := &policy.Claim{ID: stored.ID}
	for _, claimed := range stored.PodSets {
		set := roster.Set(claimed.Name)
		if set == nil {
			continue
		}
		shape := fit.NewShape(set.Shape(), fit.AmountsOf(claimed.Requests))
		for _, node := range slices.Sorted(maps.Keys(claimed.Seats)) {
			for member := range gang.Members(claimed.Seats[node]).All() {
				c.Seats = append(
					c.Seats,
					policy.Seat{Set: set.Name, Member: member, Pod: policy.Pod{Shape: shape, Node: node}},
				)
			}
		}
	}
	for _, v := range stored.Victims {
		victim := policy.Victim{Key: keyOf(v), UID: v.UID, Job: v.Job, Cause: v.Cause, Members: map[string]intset.Set{}}
		for set, members := range v.Members {
			victim.Members[set] = gang.Members(members)
		}
		c.Victims = append(c.Victims, victim)
	}
	return c
}

func keyOf(v v1alpha1.Victim) plan.Key { return plan.Key{Namespace: v.Namespace, Name: v.Name} }

// newClaim is a claim as a gang stores it.
func newClaim(s plan.Snapshot, g *v1alpha1.Gang, c *policy.Claim) *v1alpha1.Claim {
	stored := &v1alpha1.Claim{
		// Only one write can follow a version.
		ID:      fmt.Sprintf("%s/%s", g.UID, g.ResourceVersion),
		At:      metav1.NewTime(s.Now.Truncate(time.Second)),
		PodSets: podSetsOf(g, c.Seats),
	}
	for _, v := range c.Victims {
		victim := v1alpha1.Victim{
			Namespace:       v.Key.Namespace,
			Name:            v.Key.Name,
			UID:             v.UID,
			ResourceVersion: plan.Gangs.Get(s.View, v.Key).ResourceVersion,
			Job:             v.Job,
			Cause:           v.Cause,
		}
		if len(v.Members) > 0 {
			victim.Members = map[string]string{}
		}
		for set, members := range v.Members {
			victim.Members[set] = members.String()
		}
		stored.Victims = append(stored.Victims, victim)
	}
	return stored
}

func podSetsOf(g *v1alpha1.Gang, seats []policy.Seat) []v1alpha1.PodSetStatus {
	r := gang.Parse(g)
	r.Status.PlacedAt = &metav1.Time{}
	addSeats(r, seats)
	return r.Edited().Status.PodSets
}

func addSeats(r *gang.Roster, seats []policy.Seat) {
	for _, seat := range seats {
		if seat.Shape.Floats() {
			continue
		}
		set := r.Set(seat.Set)
		if len(set.Seats) == 0 {
			set.Requests = seat.Shape.SeatSize().List()
		}
		set.Seats[seat.Member] = seat.Node
	}
}

// sameClaim relies on a claim changing nothing but the versions of its victims. Both may be nil.
func sameClaim(a, b *v1alpha1.Claim) bool {
	if a == nil || b == nil {
		return a == b
	}
	sameVersion := func(a, b v1alpha1.Victim) bool { return a.ResourceVersion == b.ResourceVersion }
	return a.ID == b.ID && slices.EqualFunc(a.Victims, b.Victims, sameVersion)
}
