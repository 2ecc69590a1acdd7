package node

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationapply "k8s.io/client-go/applyconfigurations/coordination/v1"
	"k8s.io/klog/v2"
)

// The lifecycle controller gives a node up after 50 seconds of silence.
const heartbeatInterval = 15 * time.Second

// One at a time, hundreds of nodes would miss that on a busy machine.
const renewalsInFlight = 64

// heartbeat keeps the nodes Ready until ctx ends, spreading their renewals evenly.
func (a *agent) heartbeat(ctx context.Context) {
	ticker := time.NewTicker(heartbeatInterval / time.Duration(max(len(a.config.Names), 1)))
	defer ticker.Stop()
	var renewals errgroup.Group
	renewals.SetLimit(renewalsInFlight)
	defer func() { _ = renewals.Wait() }()
	for turn := 0; len(a.config.Names) > 0; turn++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		name := a.config.Names[turn%len(a.config.Names)]
		renewals.Go(func() error {
			if err := a.renew(ctx, name); err != nil {
				klog.ErrorS(err, "Heartbeat failed", "node", name)
			}
			return nil
		})
	}
}

func (a *agent) renew(ctx context.Context, name string) error {
	node, err := a.nodes.Get(name)
	if err != nil {
		// A user has deleted the node.
		return nil //nolint:nilerr // The lister's only error is NotFound.
	}
	lease := coordinationapply.Lease(name, corev1.NamespaceNodeLease).
		WithSpec(coordinationapply.LeaseSpec().WithHolderIdentity(name).WithRenewTime(metav1.NowMicro()))
	leases := a.client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	if _, err := leases.Apply(ctx, lease, metav1.ApplyOptions{FieldManager: fieldManager, Force: true}); err != nil {
		return err
	}
	// After the machine has slept, the controller has marked the node Unknown.
	unknown := func(c corev1.NodeCondition) bool { return c.Status == corev1.ConditionUnknown }
	if slices.ContainsFunc(node.Status.Conditions, unknown) {
		node = node.DeepCopy()
		node.Status.Conditions = []corev1.NodeCondition{readyCondition()}
		_, err = a.client.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
	}
	return err
}
