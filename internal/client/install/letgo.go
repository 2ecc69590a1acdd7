package install

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

// quietPeriod is how long no new object must turn up, since the controller's last creates may still be on their way.
const quietPeriod = 2 * time.Second

// leftBehind has the resources whose objects would be stuck, or block others, without the controller.
var leftBehind = []*plan.Resource{plan.Pods.Resource, plan.Budgets.Resource, plan.Gangs.Resource}

// cleanUp is the reconciler that releases, ungates or deletes the objects of one resource.
type cleanUp struct{ resource *plan.Resource }

func (cleanUp) Name() string { return "uninstall" }

func (c cleanUp) Watches() []plan.Watch { return []plan.Watch{{Resource: c.resource}} }

func (c cleanUp) Decide(s plan.Snapshot) (p plan.Plan) {
	var effects []plan.Effect
	for _, obj := range s.View.All(c.resource) {
		pod, isPod := obj.(*corev1.Pod)
		switch {
		case plan.PodGuards.Owns(metav1.GetControllerOfNoCopy(obj)) && obj.GetDeletionTimestamp() == nil:
			// With nobody to replace a guard, its budget would block drains for good.
			effects = append(effects, c.resource.Delete(obj))
		case isPod && gang.IsPlaceholder(pod) && pod.DeletionTimestamp == nil:
			// It would have an autoscaler keep nodes for ever.
			effects = append(effects, c.resource.Delete(obj))
		case isPod && tracking.AwaitsPodGroup(pod):
			// Its operator may never make it again. If it is held too, the next round releases it.
			effects = append(effects, tracking.Ungate(pod))
		case isPod:
			effects = append(effects, tracking.Abandon(pod)...)
		case slices.Contains(obj.GetFinalizers(), tracking.Finalizer):
			effects = append(effects, tracking.ReleaseCustom(c.resource, obj))
		}
	}
	p.Then(effects...)
	return p
}

// letGo repeats the clean-up until it has found nothing to do for quietPeriod.
func (c Cluster) letGo(ctx context.Context) error {
	changed := map[plan.Ref]bool{}
	lastWork := time.Now()
	var lastErr error
	err := await(ctx, "all pods to be let go", func(ctx context.Context) (bool, error) {
		began := time.Now()
		for _, resource := range leftBehind {
			list, err := c.API.List(ctx, resource, metav1.NamespaceAll, "")
			if unlessNotFound(err) != nil {
				return false, err
			}
			targets, err := engine.Once(ctx, c.API, cleanUp{resource: resource}, list)
			for _, target := range targets {
				changed[target] = true
				lastWork = time.Now()
				lastErr = err
			}
		}
		return began.Sub(lastWork) > quietPeriod, nil
	})
	if err != nil {
		return errors.Join(err, lastErr)
	}
	c.Say("Let go of %d pods, gangs and budgets", len(changed))
	return nil
}
