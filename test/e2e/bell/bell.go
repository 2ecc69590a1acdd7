// Package bell is the smallest kind of job: a Bell succeeds as soon as the controller sees it.
// It is the example of how to add a kind, and no binary but the tests' has it.
package bell

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/kind"
	"muster.dev/muster/internal/kinds/workload"
)

var bells = plan.Declare[Bell](groupVersion.WithKind("Bell"), "bells").Custom(addToScheme)

// Definition is what goes into kinds.All.
var Definition = &kind.Definition{
	Name:        "bells",
	Title:       "Bells",
	Resource:    bells.Resource,
	Reconcilers: func(kind.Cluster) []plan.Reconciler { return []plan.Reconciler{ringer{}} },
	Rights:      []rbacv1.PolicyRule{kind.AllowSubresource(bells.Resource, "status", "update")},
	Job:         &workload.Kind{Resource: bells.Resource, Names: []string{"bell", "bells"}, View: view{}},
}

type ringer struct{}

func (ringer) Name() string { return "bell" }

func (ringer) Watches() []plan.Watch {
	itself := func(_ plan.View, bell *Bell) []plan.Key { return []plan.Key{plan.KeyOf(bell)} }
	return []plan.Watch{bells.Watch(itself)}
}

func (ringer) Decide(s plan.Snapshot) (p plan.Plan) {
	bell := bells.Get(s.View, s.Key)
	if bell == nil || bell.Status.Rung {
		return p
	}
	edited := *bell
	edited.Status.Rung = true
	p.Then(bells.WriteStatus(&edited))
	return p
}

type view struct{ workload.Basic }

func (view) State(obj plan.Object) workload.State {
	if obj.(*Bell).Status.Rung {
		return workload.State{Phase: "Rung", Outcome: workload.Succeeded, Uncounted: true}
	}
	return workload.State{Uncounted: true}
}
