package fit

import (
	"context"
	"slices"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/util/workqueue"
	fwk "k8s.io/kube-scheduler/framework"

	"muster.dev/muster/internal/core/plan"
)

// handle is as much of a scheduler as its filter plugins call.
type handle struct {
	fwk.Handle
	view  plan.View
	nodes []fwk.NodeInfo
}

func (handle) Parallelizer() fwk.Parallelizer { return serially{} }

func (h handle) SnapshotSharedLister() fwk.SharedLister { return snapshot{nodes: h.nodes} }

// SharedInformerFactory has no client and is never started. It only carries the view's namespaces.
func (h handle) SharedInformerFactory() informers.SharedInformerFactory {
	factory := informers.NewSharedInformerFactory(nil, 0)
	store := factory.Core().V1().Namespaces().Informer().GetStore()
	for _, namespace := range plan.Namespaces.All(h.view) {
		_ = store.Add(namespace)
	}
	return factory
}

type serially struct{}

func (serially) Until(_ context.Context, pieces int, do workqueue.DoWorkPieceFunc, _ string) {
	for i := range pieces {
		do(i)
	}
}

type snapshot struct {
	fwk.SharedLister
	fwk.NodeInfoLister
	nodes []fwk.NodeInfo
}

func (s snapshot) NodeInfos() fwk.NodeInfoLister { return s }

func (s snapshot) HavePodsWithRequiredAntiAffinityList() ([]fwk.NodeInfo, error) {
	return slices.DeleteFunc(
		slices.Clone(s.nodes),
		func(n fwk.NodeInfo) bool { return len(n.GetPodsWithRequiredAntiAffinity()) == 0 },
	), nil
}
