package doctor

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/queues"
)

// autoscaling says nothing of a cluster that has neither an autoscaler nor a queue that counts on one.
func (e *examination) autoscaling(ctx context.Context) error {
	if e.choice.Presence == nil || e.choice.Presence(plan.Gangs.Resource) == plan.Absent {
		return nil
	}
	stored, err := e.storedQueues()
	if err != nil {
		return nil //nolint:nilerr // The check of the queues has reported it.
	}
	tree := queues.NewTree(stored)
	isFixed := func(q *scheduling.Queue) bool { return !tree.Find(q.Name).Autoscales }
	asking := slices.DeleteFunc(slices.Clone(stored), isFixed)
	autoscaler := e.visibleAutoscaler(ctx)
	if len(asking) == 0 {
		if autoscaler != "" {
			const format = "%s is installed, and no queue has %s, so it adds no nodes for waiting gangs"
			e.found(Warning, format, autoscaler, queues.AutoscaleAnnotation)
		}
		return nil
	}
	if autoscaler == "" && !e.local {
		const format = "gangs of the queue %s ask for nodes, and neither Karpenter nor Cluster Autoscaler " +
			"is to be seen; one that the cloud runs may be hidden"
		e.found(Warning, format, asking[0].Name)
	}
	gangs, err := restapi.List(ctx, e.API, plan.Gangs, metav1.NamespaceAll)
	for _, g := range gangs {
		if tracking.Reason(g.Status.Reason) == tracking.NodesOverdue {
			e.foundFor("overdue nodes", Warning, "the gang %s %s", plan.KeyOf(g), gang.CauseOf(g.Status))
		}
	}
	if err == nil && e.allWell() {
		e.found(OK, "gangs of %d queues ask for nodes, and none has asked in vain", len(asking))
	}
	return err
}

// visibleAutoscaler returns its name, or "". One that the user may not see counts as none.
func (e *examination) visibleAutoscaler(ctx context.Context) string {
	if _, err := e.Typed.Discovery().ServerResourcesForGroupVersion("karpenter.sh/v1"); err == nil {
		return "Karpenter"
	}
	configMaps := e.Typed.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	if _, err := configMaps.Get(ctx, "cluster-autoscaler-status", metav1.GetOptions{}); err == nil {
		return "Cluster Autoscaler"
	}
	return ""
}
