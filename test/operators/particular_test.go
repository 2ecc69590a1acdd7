//go:build operators && linux

package operators

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var (
	lateLauncher = story{name: "a launcher waits for its workers", play: (*bed).launchLate}
	outgrowth    = story{name: "a cluster outgrows the nodes", play: (*bed).outgrow}
)

func (b *bed) launchLate(t *testing.T) {
	j := b.submit(t, "late", "spec: {launcherCreationPolicy: WaitForWorkersReady}")
	eventually(t, func() error { return j.says("has 3 of the 4 pods of its minimum") })
	j.edit("spec: {runPolicy: {schedulingPolicy: {minAvailable: 3}}}")
	eventually(t, j.runs)
	j.finish()
	b.wantTurns(t, turn{Group: j.group, Pods: nodes})
}

func (b *bed) outgrow(t *testing.T) {
	j := b.submit(t, "growing", "")
	scale := func(workers int) {
		for _, field := range []string{"maxReplicas", "replicas"} {
			const format = `[{"op": "replace", "path": "/spec/workerGroupSpecs/0/%s", "value": %d}]`
			patch := client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, format, field, workers))
			check(t, b.custom.Patch(t.Context(), j.object, patch))
		}
	}
	eventually(t, j.runs)
	scale(nodes)
	eventually(t, j.waits)
	b.wantTurns(t, turn{Group: j.group, Pods: nodes})
	if running := len(j.runningPods()); running != nodes {
		t.Errorf("%d pods still run", running)
	}
	scale(nodes - 1)
	eventually(t, j.runs)
	j.finish()
}
