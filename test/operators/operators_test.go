//go:build operators && linux

package operators

import (
	"errors"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/test/rig"
)

func TestTrainingOperator(t *testing.T) {
	t.Parallel()
	startBed(t, trainingOperator).playAll(t)
}

func TestMPIOperator(t *testing.T) {
	t.Parallel()
	b := startBed(t, mpiOperator)
	rig.Check(t, b.HandJobsToMuster(t.Context(), true))
	b.playAll(t, lateLauncher)
}

// The built-in controller counts an evicted launcher as failed, and Muster may not touch its Job.
// So the preemption costs one retry. It must cost nothing else.
func TestMPIOperatorWithTheBuiltinJobController(t *testing.T) {
	t.Parallel()
	o := mpiOperator
	o.fragile = "spec: {runPolicy: {backoffLimit: 1}}"
	o.findings = []string{`pod victim-launcher-\w+ was evicted, and was counted as failed`}
	startBed(t, o).playAll(t, lateLauncher)
}

func TestKubeRay(t *testing.T) {
	t.Parallel()
	startBed(t, kubeRay).playAll(t, outgrowth)
}

// story is something that happens to jobs. It starts and ends with no job on the nodes.
type story struct {
	name string
	play func(*bed, *testing.T)
}

var commonStories = []story{
	{name: "two jobs take turns", play: (*bed).takeTurns},
	{name: "a lost worker is replaced", play: (*bed).replaceWorker},
	{name: "a preempted job comes back", play: (*bed).comeBack},
	{name: "a suspended job gives way", play: (*bed).giveWay},
}

// playAll stops at the first story that fails, since the next needs the nodes.
func (b *bed) playAll(t *testing.T, particular ...story) {
	defer b.KeepEvidence(t)
	for _, s := range slices.Concat(commonStories, particular) {
		if !t.Run(s.name, func(t *testing.T) { s.play(b, t) }) {
			return
		}
	}
	b.wantAudit(t)
	b.wantSilentOperator(t)
}

func (b *bed) takeTurns(t *testing.T) {
	first := b.submit(t, "one", "")
	second := b.submit(t, "two", "")
	// The operator decides whose pods come first.
	rig.Eventually(t, func() error {
		first, second = second, first
		return errors.Join(first.runs(), second.waits())
	})
	rig.Eventually(t, second.isExplained)
	first.finish()
	rig.Eventually(t, second.runs)
	second.finish()
	b.wantTurns(t, turn{Group: first.group, Pods: nodes}, turn{Group: second.group, Pods: nodes})
}

func (b *bed) replaceWorker(t *testing.T) {
	j := b.submit(t, "unlucky", "")
	rig.Eventually(t, j.runs)
	losses := []func(corev1.Pod){func(pod corev1.Pod) { rig.Check(t, b.Custom.Delete(t.Context(), &pod)) }}
	if b.operator.replacesFailedWorkers {
		losses = append(losses, func(pod corev1.Pod) { j.endPod(pod, corev1.PodFailed) })
	}
	for _, lose := range losses {
		lose(j.pods(b.operator.workers)[0])
		rig.Eventually(t, j.runs)
	}
	j.finish()
	b.wantTurns(t, turn{Group: j.group, Pods: nodes + len(losses)})
}

func (b *bed) comeBack(t *testing.T) {
	victim := b.submit(t, "victim", b.operator.fragile)
	rig.Eventually(t, victim.runs)
	urgent := b.submit(t, "urgent", b.operator.urgent)
	rig.Eventually(t, urgent.runs)
	urgent.finish()
	rig.Eventually(t, victim.runs)
	victim.finish()
	victims := turn{Group: victim.group, Pods: nodes}
	b.wantTurns(t, victims, turn{Group: urgent.group, Pods: nodes}, victims)
}

func (b *bed) giveWay(t *testing.T) {
	paused := b.submit(t, "paused", "")
	rig.Eventually(t, paused.runs)
	next := b.submit(t, "next", "")
	rig.Eventually(t, next.waits)
	paused.suspend(true)
	rig.Eventually(t, next.runs)
	paused.suspend(false)
	rig.Eventually(t, paused.waits)
	next.finish()
	rig.Eventually(t, paused.runs)
	paused.finish()
	before := turn{Group: paused.group, Pods: nodes}
	b.wantTurns(t, before, turn{Group: next.group, Pods: nodes}, before)
}
