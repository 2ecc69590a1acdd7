//go:build karpenter && linux

package karpenter

import (
	"path/filepath"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"muster.dev/muster/internal/local/node"
	"muster.dev/muster/internal/local/profile"
	"muster.dev/muster/internal/podlog"
	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/test/rig"
)

const poolLabel = "karpenter.sh/nodepool"

// bed is a cluster with no node, on which Muster and Karpenter run.
type bed struct {
	*rig.Bed
	kubelets *kubelets

	mu sync.Mutex
	// bought counts the NodeClaims that each pool has ever had.
	bought map[string]int
}

func startBed(t *testing.T) *bed {
	b := &bed{Bed: rig.StartBed(t, supply("muster")), bought: map[string]int{}}
	for _, folder := range []string{"pkg", "kwok"} {
		files, err := filepath.Glob(filepath.Join(supply("source"), folder, "apis/crds/karpenter.*.yaml"))
		rig.Check(t, err)
		for _, file := range files {
			b.CreateFile(t, file)
		}
	}
	rig.Check(t, b.InstallCRDs(t.Context()))
	config := node.Config{Options: profile.Options{Simulation: &profile.Simulation{}}}
	rig.Check(t, b.StartNodes(t.Context(), nil, config, func(podlog.Line) {}))
	b.Install(t)
	b.kubelets = startKubelets(t, b.Stock)
	b.countPurchases(t)
	b.Create(t, "{apiVersion: karpenter.kwok.sh/v1alpha1, kind: KWOKNodeClass, metadata: {name: default}}")
	flags := []string{"--disable-leader-election", "--instance-types-file-path=testdata/instance-types.json"}
	rig.Start(t, b.Kubeconfig(), supply("kwok"), flags...)
	return b
}

func (b *bed) countPurchases(t *testing.T) {
	client, err := dynamic.NewForConfig(b.Config)
	rig.Check(t, err)
	factory := dynamicinformer.NewDynamicSharedInformerFactory(client, 0)
	resource := schema.GroupVersionResource{Group: "karpenter.sh", Version: "v1", Resource: "nodeclaims"}
	claims := factory.ForResource(resource)
	count := func(claim any) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.bought[claim.(*unstructured.Unstructured).GetLabels()[poolLabel]]++
	}
	_, err = claims.Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: count})
	rig.Check(t, err)
	factory.Start(t.Context().Done())
	factory.WaitForCacheSync(t.Context().Done())
}

func (b *bed) boughtFor(pool string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.bought[pool]
}

func (b *bed) wantCleanAudit(t *testing.T) {
	history, err := b.Recorder.AwaitSettled(t.Context())
	rig.Check(t, err)
	found := audit.Judge(history)
	t.Log(audit.Report(history, found))
	if len(found) > 0 || !history.End.Settled {
		t.Error("the run must settle, with no finding")
	}
}
