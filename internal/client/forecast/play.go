package forecast

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/client/view"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/admission"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/policy"
	"muster.dev/muster/internal/schedule/virtual"
)

// play is a scenario with the jobs that it stands for.
type play struct {
	virtual.Scenario
	virtual.Result
	// parts has one for each job of the scenario. idle are the jobs that ask for no room.
	parts, idle []*part
}

// newPlay has each gang run for as long as it is expected to.
func (c *Cluster) newPlay(ctx context.Context, now time.Time, arrival func(*newJob) time.Time) (*play, error) {
	parts, err := c.cast(ctx, now, arrival)
	if err != nil {
		return nil, err
	}
	c = c.withGangsOf(parts)
	seen, err := view.Of(ctx, admission.Admission{}.Watches(), c.objects)
	if err != nil {
		return nil, err
	}
	p := &play{Scenario: virtual.Scenario{Input: admission.InputOf(seen, now), Drained: c.drained}}
	p.recountQuotas(all(c, plan.Pods))
	gangs := map[plan.Key]policy.Gang{}
	for _, g := range p.Gangs {
		gangs[g.Key] = g
	}
	p.Gangs = nil
	for _, part := range parts {
		p.add(part, gangs)
	}
	p.countAsForeign(gangs)
	return p, nil
}

// add takes the part's gang out of the map.
func (p *play) add(part *part, gangs map[plan.Key]policy.Gang) {
	var j virtual.Job
	switch {
	case part.gang != nil:
		j.Gang = gangs[plan.KeyOf(part.gang)]
		delete(gangs, j.Key)
		j.Runtime = j.Duration
		j.Sums = gang.SumsOf(part.gang)
		if part.gang.Status.PlacedAt != nil || part.gang.Status.HoldsSums {
			j.Fresh = admission.FreshRequest(p.Catalog, part.gang)
		}
		if j.Obstacle.Reason == tracking.Quota {
			// The policy finds out by itself when the quota has room.
			j.Obstacle = policy.Cause{}
		}
	case part.plain != nil:
		j = part.plain.job(plan.Key{Namespace: part.Namespace, Name: part.Name})
	default:
		p.idle = append(p.idle, part)
		return
	}
	j.Arrival = part.arrival
	j.Expiry = part.state.Expiry
	j.ReplacesStopping = part.state.ReplacesStopping
	p.Jobs = append(p.Jobs, j)
	p.parts = append(p.parts, part)
}

// countAsForeign leaves as foreign the pods of no part: with those of the gangs that are ending, and without those of
// plain jobs.
func (p *play) countAsForeign(ending map[plan.Key]policy.Gang) {
	ofPlainJob := map[types.UID]bool{}
	for _, j := range p.Jobs {
		for _, seat := range j.Pods {
			ofPlainJob[seat.Shape.Pod.UID] = ofPlainJob[seat.Shape.Pod.UID] || j.Plain
		}
	}
	p.Foreign = slices.DeleteFunc(p.Foreign, func(pod policy.Pod) bool { return ofPlainJob[pod.Shape.Pod.UID] })
	for _, g := range ending {
		for _, seat := range g.Pods {
			p.Foreign = append(p.Foreign, seat.Pod)
		}
	}
}

func (p *play) recountQuotas(pods []*corev1.Pod) {
	staying := map[string][]*corev1.Pod{}
	for _, pod := range pods {
		// The pods of a PodGroup exist before their seats, so the policy leaves them to the quota's own count.
		countsAsSeat := gang.Enrolled(pod) && !tracking.InPodGroup(pod)
		if gang.Live(pod) && !countsAsSeat && pod.DeletionTimestamp == nil {
			staying[pod.Namespace] = append(staying[pod.Namespace], pod)
		}
	}
	for namespace, quotas := range p.Quotas {
		for i, quota := range quotas {
			quotas[i] = policy.Recount(quota, staying[namespace])
		}
	}
}

func (p *play) run(ctx context.Context) error {
	p.Result = virtual.Run(p.Scenario, func() bool { return ctx.Err() != nil })
	return context.Cause(ctx)
}
