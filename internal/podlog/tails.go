package podlog

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// TailLines is how many of a container's last lines are shown with a failure.
const TailLines = 10

const tailLineLength = 300

// Tail is the last lines of a container.
type Tail struct {
	Pod       types.UID `json:"pod"`
	Container string    `json:"container"`
	Lines     []string  `json:"lines"`
}

// Tails keeps the last lines of each container. Its zero value is ready, for concurrent use too.
type Tails struct {
	mu    sync.Mutex
	lines map[types.UID]map[string][]string
}

// Add takes in a line, and shortens a long one.
func (t *Tails) Add(line Line) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lines == nil {
		t.lines = map[types.UID]map[string][]string{}
	}
	if t.lines[line.UID] == nil {
		t.lines[line.UID] = map[string][]string{}
	}
	tail := t.lines[line.UID][line.Container]
	tail = append(tail, strings.Clone(line.Text[:min(len(line.Text), tailLineLength)]))
	t.lines[line.UID][line.Container] = tail[max(0, len(tail)-TailLines):]
}

// Of returns the lines of one container.
func (t *Tails) Of(pod types.UID, container string) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.lines[pod][container])
}

// Forget drops a pod's lines.
func (t *Tails) Forget(pod types.UID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.lines, pod)
}

// All returns every container's lines, in a fixed order.
func (t *Tails) All() (all []Tail) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, pod := range slices.Sorted(maps.Keys(t.lines)) {
		for _, container := range slices.Sorted(maps.Keys(t.lines[pod])) {
			all = append(all, Tail{Pod: pod, Container: container, Lines: slices.Clone(t.lines[pod][container])})
		}
	}
	return all
}
