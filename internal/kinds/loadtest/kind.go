// Package loadtest runs gRPC's LoadTests.
//
// As for Volcano Jobs, a pass that changes the ledger does nothing else, and the next one
// derives the status and all actions from what is stored.
package loadtest

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/decision"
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

// Kind is the reconciler of LoadTests.
type Kind struct{ Defaults Defaults }

// Name implements plan.Reconciler.
func (*Kind) Name() string { return "loadtest" }

// Watches implements plan.Reconciler.
func (*Kind) Watches() []plan.Watch {
	wakeOwner := func(_ plan.View, made *corev1.ConfigMap) []plan.Key { return owner.KeysFor(made) }
	wakeWaiting := func(view plan.View, _ plan.Object) []plan.Key { return initializingTests.Keys(view, initializing) }
	return append(
		gang.Watches(owner),
		owner.WatchPods(),
		plan.Pods.Watch(nil, ownedPods),
		plan.LoadTests.Watch(decision.Itself[*grpcv1.LoadTest], initializingTests),
		plan.ConfigMaps.Watch(wakeOwner),
		plan.Watch{Resource: plan.Nodes.Resource, Concerns: wakeWaiting},
		plan.Watch{Resource: plan.Queues.Resource, Concerns: wakeWaiting},
	)
}

// Decide implements plan.Reconciler.
func (k *Kind) Decide(s plan.Snapshot) plan.Plan {
	test := plan.LoadTests.Get(s.View, s.Key)
	if test == nil {
		return plan.Plan{}
	}
	p := &pass{Pass: decision.Pass{Snapshot: s}, test: test}
	if test.DeletionTimestamp != nil || test.Status.State.Final() {
		return p.cleanUp()
	}
	return p.advance(k.Defaults)
}

// cleanUp deals with what outlasts a test's end, and with its time to live.
func (p *pass) cleanUp() plan.Plan {
	test := p.test
	pods := owner.PodsOf(p.View, test)
	p.Act(decision.DeleteGangs(p.Snapshot, test)...)
	if test.DeletionTimestamp != nil {
		p.Act(tracking.Abandon(pods...)...)
	} else {
		p.stop(pods)
	}
	// An unreadable test has lost its time to live along with the rest of its spec.
	if test.DeletionTimestamp == nil && plan.Unreadable(test) == "" {
		// gRPC's controller ends some tests without a start time.
		start := ptr.Deref(test.Status.StartTime, test.CreationTimestamp)
		p.DeleteAt(start.Add(seconds(test.Spec.TTLSeconds)), plan.LoadTests.Resource, test)
	}
	p.Plan.Then(p.Actions...)
	return p.Plan
}

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }
