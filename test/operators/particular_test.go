//go:build operators && linux

package operators

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"muster.dev/muster/test/rig"
)

var (
	lateLauncher = story{name: "a launcher waits for its workers", play: (*bed).launchLate}
	outgrowth    = story{name: "a cluster outgrows the nodes", play: (*bed).outgrow}
)

func (b *bed) launchLate(t *testing.T) {
	j := b.submit(t, "late", "spec: {launcherCreationPolicy: WaitForWorkersReady}")
	rig.Eventually(t, func() error { return j.says("has 3 of the 4 pods of its minimum") })
	j.edit("spec: {runPolicy: {schedulingPolicy: {minAvailable: 3}}}")
	rig.Eventually(t, j.runs)
	j.finish()
	b.wantTurns(t, turn{Group: j.group, Pods: nodes})
}

func (b *bed) outgrow(t *testing.T) {
	j := b.submit(t, "growing", "")
	scale := func(workers int) {
		for _, field := range []string{"maxReplicas", "replicas"} {
			const format = `[{"op": "replace", "path": "/spec/workerGroupSpecs/0/%s", "value": %d}]`
			patch := client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, format, field, workers))
			rig.Check(t, b.Custom.Patch(t.Context(), j.object, patch))
		}
	}
	rig.Eventually(t, j.runs)
	scale(nodes)
	rig.Eventually(t, j.waits)
	b.wantTurns(t, turn{Group: j.group, Pods: nodes})
	if running := len(j.runningPods()); running != nodes {
		t.Errorf("%d pods still run", running)
	}
	scale(nodes - 1)
	rig.Eventually(t, j.runs)
	j.finish()
}
