//go:build operators && linux

package operators

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"muster.dev/muster/internal/verify/audit"
)

// turn is a time during which one group alone had pods on nodes.
type turn struct {
	Group string
	// Pods is how many were bound in that time.
	Pods int
}

// wantTurns checks all that the named groups have ever had bound, so it sees what polling would miss.
func (b *bed) wantTurns(t *testing.T, want ...turn) {
	t.Helper()
	named := func(group string) bool {
		return slices.ContainsFunc(want, func(wanted turn) bool { return wanted.Group == group })
	}
	var got []turn
	onNodes := map[types.UID]bool{}
	for _, w := range must(b.Recorder.History(t.Context()))(t).Writes {
		pod, isPod := w.Object.(*corev1.Pod)
		if !isPod || pod.Spec.NodeName == "" || !named(groupOf(pod)) {
			continue
		}
		if w.Change == audit.Removed || podutil.IsPodTerminal(pod) {
			delete(onNodes, pod.UID)
			continue
		}
		if len(onNodes) == 0 {
			got = append(got, turn{Group: groupOf(pod)})
		}
		current := &got[len(got)-1]
		if current.Group != groupOf(pod) {
			t.Fatalf("%s was bound while %s still had pods on nodes", pod.Name, current.Group)
		}
		if !onNodes[pod.UID] {
			onNodes[pod.UID] = true
			current.Pods++
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the groups had other turns (-want +got):\n%s", diff)
	}
}
