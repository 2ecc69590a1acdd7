// Package loadtest runs gRPC's LoadTests.
//
// As for Volcano Jobs, a pass that changes the ledger does nothing else, and the next one
// derives the status and all actions from what is stored.
package loadtest

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

const initializing = "initializing"

var (
	owner             = tracking.NewOwner(plan.LoadTests.Resource)
	ownedPods         = owner.AllPods()
	initializingTests = plan.LoadTests.IndexBy(func(test *grpcv1.LoadTest) []string {
		if test.Status.State.Final() || test.Status.State == grpcv1.Running {
			return nil
		}
		return []string{initializing}
	})
)

// Leftovers releases the pods of tests that no longer exist.
var Leftovers = tracking.Leftovers{Owner: owner}

// Kind is the LoadTest kind.
type Kind struct{ Defaults Defaults }

// Name implements plan.Reconciler.
func (*Kind) Name() string { return "loadtest" }

// Watches implements plan.Reconciler.
func (*Kind) Watches() []plan.Watch {
	return append(
		gang.Watches(owner),
		owner.WatchPods(),
		plan.Pods.Watch(nil, ownedPods),
		plan.LoadTests.Watch(
			func(_ plan.View, test *grpcv1.LoadTest) []plan.Key { return []plan.Key{plan.KeyOf(test)} },
			initializingTests,
		),
		plan.ConfigMaps.Watch(func(_ plan.View, made *corev1.ConfigMap) []plan.Key { return owner.KeysFor(made) }),
		plan.Nodes.Watch(
			func(view plan.View, _ *corev1.Node) []plan.Key { return initializingTests.Keys(view, initializing) },
		),
	)
}

// Decide implements plan.Reconciler.
func (k *Kind) Decide(s plan.Snapshot) plan.Plan {
	switch test := plan.LoadTests.Get(s.View, s.Key); {
	case test == nil:
		return plan.Plan{}
	case test.DeletionTimestamp != nil:
		var p plan.Plan
		p.Then(
			append(
				gang.Join(s, test, &gang.Ticket{}).Withdraw(),
				tracking.Abandon(owner.PodsOf(s.View, test)...)...)...)
		return p
	case plan.Unreadable(test) != "":
		return reportUnreadable(test)
	case test.Status.State.Final():
		return cleanUp(s, test)
	default:
		return advance(s, test, k.Defaults)
	}
}

// cleanUp deals with what outlasts a test's end, and with its time to live.
func cleanUp(s plan.Snapshot, test *grpcv1.LoadTest) plan.Plan {
	var p plan.Plan
	effects := append(gang.Join(s, test, &gang.Ticket{}).Withdraw(), stop(owner.PodsOf(s.View, test), s.Now, &p)...)
	// Upstream's controller ends some tests without a start time.
	start := test.CreationTimestamp
	if test.Status.StartTime != nil {
		start = *test.Status.StartTime
	}
	if expiry := start.Add(seconds(test.Spec.TTLSeconds)); expiry.After(s.Now) {
		p.RecheckBy(expiry)
	} else {
		effects = append(effects, plan.LoadTests.Delete(test).IfUnchanged(test))
	}
	p.Then(effects...)
	return p
}

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }
