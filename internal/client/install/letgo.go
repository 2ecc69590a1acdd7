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
)

// quiet is how long nothing may turn up to be let go of. The controller's last creates may still be on their way.
const quiet = 2 * time.Second

var holdings = []*plan.Resource{plan.Pods.Resource, plan.Budgets.Resource, plan.Gangs.Resource}

// lettingGo is the kind that gives up one resource's objects.
type lettingGo struct{ resource *plan.Resource }

func (lettingGo) Name() string { return "uninstall" }

func (l lettingGo) Watches() []plan.Watch { return []plan.Watch{{Resource: l.resource}} }

func (l lettingGo) Decide(s plan.Snapshot) (p plan.Plan) {
	var effects []plan.Effect
	for _, obj := range s.View.All(l.resource) {
		pod, isPod := obj.(*corev1.Pod)
		switch {
		case plan.PodGuards.Owns(metav1.GetControllerOfNoCopy(obj)) && obj.GetDeletionTimestamp() == nil:
			// With nobody to replace a guard, its budget would block drains for good.
			effects = append(effects, l.resource.Delete(obj))
		case isPod:
			effects = append(effects, tracking.Abandon(pod)...)
		case slices.Contains(obj.GetFinalizers(), tracking.Finalizer):
			effects = append(effects, tracking.ReleaseCustom(l.resource, obj))
		}
	}
	p.Then(effects...)
	return p
}

func (c Cluster) letGo(ctx context.Context) error {
	changed := map[plan.Ref]bool{}
	lastWork := time.Now()
	var trouble error
	err := await(ctx, "all pods to be let go", func(ctx context.Context) (bool, error) {
		began := time.Now()
		for _, resource := range holdings {
			list, err := c.API.List(ctx, resource, metav1.NamespaceAll, "")
			if unlessNotFound(err) != nil {
				return false, err
			}
			targets, err := engine.Once(ctx, c.API, lettingGo{resource: resource}, list)
			for _, target := range targets {
				changed[target] = true
				lastWork = time.Now()
				trouble = err
			}
		}
		return began.Sub(lastWork) > quiet, nil
	})
	if err != nil {
		return errors.Join(err, trouble)
	}
	c.Say("Let go of %d pods, gangs and budgets", len(changed))
	return nil
}
