package admission

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/policy"
)

// claimingSets returns all members of the sets whose size depends on claims and classes. A Gang alone does not tell it.
func claimingSets(roster *gang.Roster) (sets []fit.Demand) {
	for _, set := range roster.Sets {
		if fit.NeedsTally(&set.Template.Spec) && set.Wanted.Len() > 0 {
			sets = append(sets, fit.Demand{Shape: fit.NewShape(set.Shape(), set.SeatSize()), Count: set.Wanted.Len()})
		}
	}
	return sets
}

// countDevices gives all pods of an input the devices of their claims, and adds the claims that have no pod.
func countDevices(view plan.View, gangs []*parsedGang, in *policy.Input) {
	tally := fit.NewTally(view)
	if tally == nil {
		return
	}
	hold := func(pod policy.Pod) *fit.Shape {
		if !pod.Shape.MayWantDevices() || plan.Nodes.Get(view, plan.Key{Name: pod.Node}) == nil {
			return tally.Count(pod.Shape)
		}
		return tally.Bear(tally.Hold(pod.Shape))
	}
	for i, pod := range in.Foreign {
		in.Foreign[i].Shape = hold(pod)
	}
	for i, pod := range in.Nominated {
		in.Nominated[i].Shape = tally.Count(pod.Shape)
	}
	for i := range in.Gangs {
		g := &in.Gangs[i]
		if slices.ContainsFunc(g.Pods, func(seat policy.Seat) bool { return seat.Shape.MayWantDevices() }) {
			g.Pods = slices.Clone(g.Pods)
			for j, seat := range g.Pods {
				g.Pods[j].Shape = hold(seat.Pod)
			}
		}
	}
	for _, stray := range tally.Strays() {
		in.Foreign = append(in.Foreign, policy.Pod{Shape: stray.Shape, Node: stray.Node, Leaving: stray.Leaving})
	}
	for i, g := range gangs {
		if len(g.claimingSets) > 0 {
			in.Gangs[i].Request = g.countedRequest(tally, in.Gangs[i])
			if len(in.Quotas[g.Namespace]) > 0 {
				addClaimUse(in.Gangs[i].Request, tally, gang.RosterOf(view, g.Gang))
			}
		}
	}
}

// classless returns the devices that a gang's seats were given, and that its counted pods lack. Those still count for
// its queue, which would otherwise be above its limit when their class is made again.
func (g *parsedGang) classless(pods []policy.Seat) fit.Amounts {
	if len(g.claimingSets) == 0 {
		return nil
	}
	seated := fit.Amounts{}
	for _, seat := range g.seats {
		if !seat.Leaving {
			seat.Shape.AddTo(seated, 1)
		}
	}
	for _, pod := range pods {
		pod.Shape.AddTo(seated, -1)
	}
	maps.DeleteFunc(
		seated,
		func(name corev1.ResourceName, amount int64) bool { return amount <= 0 || !fit.IsDevice(name) },
	)
	return seated
}

// countedRequest counts the devices of a group's pods before its sums, which they may cover.
func (g *parsedGang) countedRequest(tally *fit.Tally, in policy.Gang) *policy.Request {
	if g.Spec.Group == nil {
		return withDevices(tally, in, g.claimingSets)
	}
	in.Request = withoutSums(in.Request)
	r := withDevices(tally, in, g.claimingSets)
	raiseToSums(r, g.Gang)
	return r
}

// addClaimUse tells quotas of the device claims that a gang's pods are to get.
func addClaimUse(r *policy.Request, tally *fit.Tally, roster *gang.Roster) {
	r.ClaimUse = map[string]corev1.ResourceList{}
	unmade := fit.Amounts{}
	for _, set := range roster.Sets {
		r.ClaimUse[set.Name] = tally.QuotaUse(set.TemplatePod()).List()
		for member := range set.Seats {
			if pod := set.PodOf(member); pod != nil && tracking.Gated(pod) {
				unmade.Add(tally.QuotaUse(pod), 1)
			}
		}
	}
	r.UnmadeClaims = unmade.List()
}

// deviceCount is the count of what one gang asks for. One member is charged for each claim that they share.
type deviceCount struct {
	*fit.Tally
	borne   map[plan.Key]bool
	bearers map[gang.Seat]*fit.Shape
	// shared is what the bearers are charged for.
	shared fit.Amounts
}

// withDevices returns a copy of a gang's request. Its pods must have been counted.
func withDevices(tally *fit.Tally, g policy.Gang, sets []fit.Demand) *policy.Request {
	c := deviceCount{Tally: tally, borne: map[plan.Key]bool{}, shared: fit.Amounts{}}
	c.bearers = map[gang.Seat]*fit.Shape{}
	r := new(*g.Request)
	r.Required = c.batch(r.Required)
	r.Extras = nil
	for _, extras := range g.Extras {
		r.Extras = append(r.Extras, c.extras(extras)...)
	}
	if r.Claim != nil {
		r.Claim = c.claim(r.Claim)
	}
	if r.Demand == nil {
		return r
	}
	for _, seat := range g.Pods {
		c.shared.Add(seat.Shape.Needs.Beyond(seat.Shape.SeatSize()), 1)
	}
	r.Demand = fit.Max(r.Demand, nil)
	r.Demand.Add(c.shared, 1)
	for _, set := range sets {
		r.Demand.Add(set.Needs, -set.Count)
		r.Demand.Add(c.Count(set.Shape).Needs, set.Count)
	}
	r.Demand = r.Demand.Beyond(nil)
	return r
}

// splitBearer adds the first of some members to a batch if it is to bear a claim, and returns the others.
func (c deviceCount) splitBearer(b *policy.Batch, set string, shape *fit.Shape, members []int) []int {
	bearer := c.BearAmong(shape, c.borne)
	if bearer == shape {
		return members
	}
	c.bearers[gang.Seat{Set: set, Member: members[0]}] = bearer
	c.shared.Add(bearer.Needs.Beyond(shape.Needs), 1)
	b.Add(set, bearer, members[:1])
	return members[1:]
}

func (c deviceCount) batch(b policy.Batch) (counted policy.Batch) {
	for _, d := range b.Demands {
		shape := c.Count(d.Shape)
		others := c.splitBearer(&counted, d.Name, shape, d.Members)
		counted.Add(d.Name, shape, others)
	}
	return counted
}

// extras sets the first group apart if it has a bearer.
func (c deviceCount) extras(all policy.Extras) []policy.Extras {
	all.Shape = c.Count(all.Shape)
	all.With = c.batch(all.With)
	first := all
	others := c.splitBearer(&first.With, all.Set, all.Shape, all.Groups[0])
	if len(others) == len(all.Groups[0]) {
		return []policy.Extras{all}
	}
	first.Groups = [][]int{others}
	if len(all.Groups) == 1 {
		return []policy.Extras{first}
	}
	all.Groups = all.Groups[1:]
	return []policy.Extras{first, all}
}

func (c deviceCount) claim(stored *policy.Claim) *policy.Claim {
	counted := new(*stored)
	counted.Seats = slices.Clone(stored.Seats)
	for i, seat := range counted.Seats {
		counted.Seats[i].Shape = c.Count(seat.Shape)
		if bearer := c.bearers[gang.Seat{Set: seat.Set, Member: seat.Member}]; bearer != nil {
			counted.Seats[i].Shape = bearer
		}
	}
	return counted
}
