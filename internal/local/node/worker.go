package node

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/local/profile"
)

const (
	// minimumGrace is what a pod gets even when it is deleted by force.
	minimumGrace  = 2 * time.Second
	shutdownGrace = 5 * time.Second
)

// podWorker takes one pod from its arrival on a node to its end.
type podWorker struct {
	events record.EventRecorder
	// maxBackOff is zero for a kubelet's own delays.
	maxBackOff time.Duration
	// stopping ends when containers should be asked to stop, and killing when their time is up.
	stopping, killing context.Context
	stop, kill        context.CancelFunc
	// changed wakes the reporter, and gone ends it.
	changed, gone chan struct{}

	mu    sync.Mutex
	pod   *corev1.Pod
	state podState
	// runtime is nil until the pod has been prepared for, and running has the containers that can be entered.
	runtime podRuntime
	running map[string]realContainer
}

// newPodWorker fails a new pod without starting it if the node has a refusal.
func newPodWorker(pod *corev1.Pod, events record.EventRecorder, refusal string) *podWorker {
	w := &podWorker{
		events:  events,
		running: map[string]realContainer{},
		changed: make(chan struct{}, 1),
		gone:    make(chan struct{}),
		state:   newPodState(pod),
	}
	switch {
	case podutil.IsPodTerminal(pod):
		w.state.final = pod.Status.Phase
	case pod.Status.StartTime != nil && pod.Spec.RestartPolicy == corev1.RestartPolicyNever:
		w.state.loseToShutdown(pod)
	case pod.Status.StartTime == nil && refusal != "":
		w.state.refuse(pod, refusal)
	}
	w.stopping, w.stop = context.WithCancel(context.Background())
	w.killing, w.kill = context.WithCancel(context.Background())
	w.update(pod)
	return w
}

// update takes in a newer version of the pod.
func (w *podWorker) update(pod *corev1.Pod) {
	var specChanged, metadataChanged bool
	w.edit(func(*podState) {
		specChanged = w.pod == nil || w.pod.Generation != pod.Generation
		metadataChanged = w.pod != nil &&
			(!maps.Equal(w.pod.Labels, pod.Labels) || !maps.Equal(w.pod.Annotations, pod.Annotations))
		w.pod = pod
	})
	if metadataChanged {
		w.refresh()
	}
	if pod.DeletionTimestamp != nil {
		w.terminate(seconds(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)))
	} else if limit := pod.Spec.ActiveDeadlineSeconds; limit != nil && specChanged {
		timer := time.AfterFunc(time.Until(w.state.started.Add(seconds(*limit))), w.exceedDeadline)
		context.AfterFunc(w.killing, func() { timer.Stop() })
	}
}

func (w *podWorker) refresh() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if runtime := w.runtime; runtime != nil && w.state.final == "" {
		go runtime.refresh(w.killing, w.current)
	}
}

func (w *podWorker) warn(reason, message string) {
	w.events.Event(w.current(), corev1.EventTypeWarning, reason, message)
}

func seconds(n int64) time.Duration { return time.Duration(min(n, math.MaxInt32)) * time.Second }

func (w *podWorker) exceedDeadline() {
	w.edit(func(s *podState) {
		if s.final == "" {
			s.reason = "DeadlineExceeded"
			s.message = "The pod ran for longer than its activeDeadlineSeconds"
		}
	})
	w.terminate(w.gracePeriod())
}

// abandon ends a pod whose object no longer exists.
func (w *podWorker) abandon() {
	close(w.gone)
	w.terminate(0)
}

// terminate asks the containers to stop, and kills them after grace. The shortest grace wins.
func (w *podWorker) terminate(grace time.Duration) {
	w.stop()
	timer := time.AfterFunc(max(grace, minimumGrace), w.kill)
	context.AfterFunc(w.killing, func() { timer.Stop() })
}

func (w *podWorker) gracePeriod() time.Duration {
	own := w.current().Spec.TerminationGracePeriodSeconds
	return seconds(ptr.Deref(own, corev1.DefaultTerminationGracePeriodSeconds))
}

func (w *podWorker) current() *corev1.Pod {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.pod
}

func (w *podWorker) edit(change func(*podState)) {
	w.mu.Lock()
	change(&w.state)
	w.mu.Unlock()
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

func (w *podWorker) run(runtime containerRuntime) {
	defer w.kill()
	if w.finished() {
		return
	}
	pod := w.current()
	succeeded := false
	if err := w.open(runtime, pod); err == nil {
		defer w.runtime.cleanUp()
		succeeded = w.runContainers(pod)
	}
	w.edit(func(s *podState) { s.finish(w.pod, succeeded) })
}

func (w *podWorker) finished() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.state.final != ""
}

// open keeps trying to prepare for the pod's containers, and fails only when the pod is stopped.
func (w *podWorker) open(runtime containerRuntime, pod *corev1.Pod) error {
	first := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)[0]
	for w.stopping.Err() == nil {
		opened, err := runtime.open(pod)
		if err == nil {
			w.edit(func(s *podState) {
				w.runtime = opened
				s.address = opened.address()
			})
			return nil
		}
		w.edit(func(s *podState) { s.wait(first.Name, profile.ReasonConfigError, err.Error()) })
		sleep(w.stopping, retryDelay)
	}
	return w.stopping.Err()
}

// runContainers runs init containers in turn, then the others together, and stops the sidecars last.
func (w *podWorker) runContainers(pod *corev1.Pod) (succeeded bool) {
	var stopSidecars []func()
	defer func() {
		w.terminate(w.gracePeriod())
		for _, stop := range slices.Backward(stopSidecars) {
			stop()
		}
	}()
	for i := range pod.Spec.InitContainers {
		container := &pod.Spec.InitContainers[i]
		if podutil.IsRestartableInitContainer(container) {
			stopSidecars = append(stopSidecars, w.startSidecar(container))
			continue
		}
		completed := w.supervise(w.stopping, container, func() {})
		if !completed {
			return false
		}
	}
	if w.stopping.Err() != nil {
		return false
	}
	w.edit(func(s *podState) { s.initialized = true })
	results := make([]bool, len(pod.Spec.Containers))
	var group sync.WaitGroup
	for i := range pod.Spec.Containers {
		group.Go(func() { results[i] = w.supervise(w.stopping, &pod.Spec.Containers[i], func() {}) })
	}
	group.Wait()
	return !slices.Contains(results, false)
}

// startSidecar returns once the sidecar has started, with the function that stops it.
func (w *podWorker) startSidecar(container *corev1.Container) (stop func()) {
	if w.stopping.Err() != nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(w.killing)
	started := make(chan struct{})
	var done sync.WaitGroup
	done.Go(func() { w.supervise(ctx, container, sync.OnceFunc(func() { close(started) })) })
	select {
	case <-started:
	case <-w.stopping.Done():
	}
	return func() {
		cancel()
		done.Wait()
	}
}

func now() metav1.Time { return metav1.Now().Rfc3339Copy() }
