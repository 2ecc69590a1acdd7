package timeline

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/podlog"
	"muster.dev/muster/internal/terminal"
)

func (t *timeline) attach(logs []podlog.Tail) {
	byPod := map[types.UID][]podlog.Tail{}
	for _, tail := range logs {
		byPod[tail.Pod] = append(byPod[tail.Pod], tail)
	}
	for uid, tails := range byPod {
		if p := t.pods[uid]; p != nil {
			p.Log = logOf(p.latest, tails)
		}
	}
}

// logOf has the containers in the order in which they start.
func logOf(obj *corev1.Pod, tails []podlog.Tail) (lines []string) {
	order := map[string]int{}
	for i, container := range slices.Concat(obj.Spec.InitContainers, obj.Spec.Containers) {
		order[container.Name] = i
	}
	slices.SortStableFunc(
		tails,
		func(a, b podlog.Tail) int { return cmp.Compare(order[a.Container], order[b.Container]) },
	)
	for _, tail := range tails {
		for _, line := range tail.Lines {
			if !podlog.SourceOf(obj, tail.Container).Alone {
				line = "[" + tail.Container + "] " + line
			}
			lines = append(lines, terminal.Plain(line))
		}
	}
	return lines
}
