package fit

import (
	"context"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodevolumelimits"

	"muster.dev/muster/internal/core/plan"
)

// handle is as much of a scheduler as its filter plugins call. Its informers have no client and
// are never started: they only carry the objects that are put into them.
type handle struct {
	fwk.Handle
	informers informers.SharedInformerFactory
	snapshot  *snapshot
}

func newHandle(s *snapshot) handle {
	return handle{informers: informers.NewSharedInformerFactory(nil, 0), snapshot: s}
}

func (handle) ClientSet() kubernetes.Interface { return nil }

func (handle) Parallelizer() fwk.Parallelizer { return serially{} }

func (h handle) SnapshotSharedLister() fwk.SharedLister { return h.snapshot }

func (h handle) SharedInformerFactory() informers.SharedInformerFactory { return h.informers }

func (h handle) SharedCSIManager() fwk.CSIManager {
	return nodevolumelimits.NewCSIManager(h.informers.Storage().V1().CSINodes().Lister())
}

// offer lets the plugins see objects of one resource. It skips nil.
func (h handle) offer(resource *plan.Resource, objects ...plan.Object) {
	for _, obj := range objects {
		if obj != nil {
			// This fails only for an object without metadata.
			_ = h.store(resource).Add(obj)
		}
	}
}

func (h handle) store(resource *plan.Resource) cache.Store {
	core := h.informers.Core().V1()
	storage := h.informers.Storage().V1()
	switch resource {
	case plan.Namespaces.Resource:
		return core.Namespaces().Informer().GetStore()
	case plan.Claims.Resource:
		return core.PersistentVolumeClaims().Informer().GetStore()
	case plan.Volumes.Resource:
		return core.PersistentVolumes().Informer().GetStore()
	case plan.StorageClasses.Resource:
		return storage.StorageClasses().Informer().GetStore()
	case plan.CSINodes.Resource:
		return storage.CSINodes().Informer().GetStore()
	case plan.CSIDrivers.Resource:
		return storage.CSIDrivers().Informer().GetStore()
	case plan.Capacities.Resource:
		return storage.CSIStorageCapacities().Informer().GetStore()
	case plan.Attachments.Resource:
		return storage.VolumeAttachments().Informer().GetStore()
	default:
		panic("no filter plugin reads " + resource.Plural)
	}
}

type serially struct{}

func (serially) Until(_ context.Context, pieces int, do workqueue.DoWorkPieceFunc, _ string) {
	for i := range pieces {
		do(i)
	}
}

// snapshot answers the plugins' questions about the whole cluster.
type snapshot struct {
	fwk.SharedLister
	fwk.NodeInfoLister
	// antiAffine are the nodes with a pod whose anti-affinity may concern the pod at hand.
	antiAffine []*node
	claimUsers map[string]int
}

func (s *snapshot) NodeInfos() fwk.NodeInfoLister { return s }

func (s *snapshot) StorageInfos() fwk.StorageInfoLister { return s }

func (s *snapshot) HavePodsWithRequiredAntiAffinityList() ([]fwk.NodeInfo, error) {
	return infosOf(s.antiAffine), nil
}

func (s *snapshot) IsPVCUsedByPods(key string) bool { return s.claimUsers[key] > 0 }
