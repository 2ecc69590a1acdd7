package node

import (
	"cmp"
	"context"
	"strconv"
	"sync"
	"syscall"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/local/profile"
)

// simulator is the runtime that executes nothing.
type simulator struct {
	simulation profile.Simulation
	mu         sync.Mutex
	attempts   map[work]int
}

// work is what successive pods, and restarts of a container, are attempts at.
type work struct {
	owner     types.UID
	slot      slot
	container string
}

func newSimulator(simulation profile.Simulation) *simulator {
	return &simulator{simulation: simulation, attempts: map[work]int{}}
}

func (s *simulator) open(*corev1.Pod) (podRuntime, error) { return s, nil }

func (*simulator) address() string { return loopback }

func (*simulator) refresh(context.Context, currentPod) {}

func (s *simulator) start(_ context.Context, current currentPod, spec *corev1.Container) (runningContainer, error) {
	pod := current()
	script, err := s.simulation.ScriptFor(pod, spec)
	if err != nil {
		return nil, configError{error: err}
	}
	slot := slotOf(pod)
	attempt := s.countAttempt(pod, slot, spec.Name)
	running := &simulatedContainer{exit: make(chan exit, 1)}
	if duration := script.Duration(slot.index, attempt); duration != profile.UntilStopped {
		code := script.ExitCode(slot.index, attempt)
		running.timer = time.AfterFunc(duration, func() { running.end(code) })
	}
	return running, nil
}

func (s *simulator) countAttempt(pod *corev1.Pod, slot slot, container string) int {
	key := work{owner: pod.UID, slot: slot, container: container}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		key.owner = owner.UID
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempts[key]++
	return s.attempts[key] - 1
}

func (*simulator) cleanUp() {}

func (*simulator) close() {}

type simulatedContainer struct {
	timer *time.Timer
	once  sync.Once
	exit  chan exit
}

func (c *simulatedContainer) end(code int32) { c.once.Do(func() { c.exit <- exit{code: code} }) }

func (c *simulatedContainer) exited() <-chan exit { return c.exit }

func (c *simulatedContainer) stop() { c.signal(syscall.SIGTERM) }

func (c *simulatedContainer) kill() { c.signal(syscall.SIGKILL) }

func (c *simulatedContainer) signal(signal syscall.Signal) {
	if c.timer != nil {
		c.timer.Stop()
	}
	c.end(killedBy(signal))
}

// slot is the piece of its job's work that a pod does. All pods without an index share one.
type slot struct {
	task  string
	index int
}

func slotOf(pod *corev1.Pod) slot {
	text := cmp.Or(pod.Annotations[batchv1.JobCompletionIndexAnnotation], pod.Annotations[volcano.TaskIndex])
	index, err := strconv.Atoi(text)
	if err != nil {
		index = -1
	}
	return slot{task: pod.Annotations[volcano.TaskSpecKey], index: index}
}
