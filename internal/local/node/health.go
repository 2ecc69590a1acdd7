package node

import (
	"context"
	"fmt"
	"sync"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/local/profile"
)

// await sees one run of a container to its end, with its hooks and probes.
func (w *podWorker) await(
	stopping context.Context,
	container *corev1.Container,
	running runningContainer,
	started func(),
) exit {
	alive, ended := context.WithCancel(context.Background())
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer ended()
	actual, _ := running.(realContainer)
	p := prober{realContainer: actual, container: container, address: w.runtime.address()}
	hooks := ptr.Deref(container.Lifecycle, corev1.Lifecycle{})
	stop := func() {
		if actual != nil {
			if err := p.hook(alive, hooks.PreStop); err != nil && alive.Err() == nil {
				w.warn("FailedPreStopHook", err.Error())
			}
		}
		running.signal(syscall.SIGTERM)
	}
	helpers.Go(func() {
		if grace, failure := w.attend(alive, p, hooks.PostStart, started); failure != nil {
			w.warn("Unhealthy", fmt.Sprintf("Stopping container %s: %v", container.Name, failure))
			timer := time.AfterFunc(grace, func() { running.signal(syscall.SIGKILL) })
			context.AfterFunc(alive, func() { timer.Stop() })
			stop()
		}
	})
	asked := stopping.Done()
	killing := w.killing.Done()
	for {
		select {
		case result := <-running.exited():
			return result
		case <-asked:
			helpers.Go(stop)
			asked = nil
		case <-killing:
			running.signal(syscall.SIGKILL)
			killing = nil
		}
	}
}

// attend keeps a container's readiness current until ctx ends, or returns why it must be stopped and within what time.
func (w *podWorker) attend(
	ctx context.Context,
	p prober,
	postStart *corev1.LifecycleHandler,
	started func(),
) (time.Duration, error) {
	c := p.container
	if p.realContainer == nil {
		started()
		return 0, nil
	}
	if err := p.hook(ctx, postStart); err != nil && ctx.Err() == nil {
		return w.gracePeriod(), fmt.Errorf("its postStart hook failed: %w", err)
	}
	var failure error
	if w.supported(c.StartupProbe) {
		p.watch(ctx, c.StartupProbe, func(err error) bool { failure = err; return false })
		if failure != nil {
			return w.graceOf(c.StartupProbe), fmt.Errorf("its start-up probe failed: %w", failure)
		}
		if ctx.Err() != nil {
			return 0, nil
		}
	}
	w.edit(func(s *podState) { s.mark(c.Name, true, c.ReadinessProbe == nil) })
	started()
	ctx, cancel := context.WithCancel(ctx)
	var readiness sync.WaitGroup
	defer readiness.Wait()
	defer cancel()
	if w.supported(c.ReadinessProbe) {
		readiness.Go(
			func() { p.watch(ctx, c.ReadinessProbe, func(err error) bool { return w.noteReadiness(c.Name, err) }) },
		)
	}
	if w.supported(c.LivenessProbe) {
		// A pod that is stopping may well stop answering.
		p.watch(ctx, c.LivenessProbe, func(err error) bool { failure = err; return err == nil })
		if failure != nil && w.stopping.Err() == nil {
			return w.graceOf(c.LivenessProbe), fmt.Errorf("its liveness probe failed: %w", failure)
		}
	}
	<-ctx.Done()
	return 0, nil
}

func (w *podWorker) noteReadiness(container string, failure error) bool {
	if failure != nil {
		w.warn("Unhealthy", "Readiness probe failed: "+failure.Error())
	}
	w.edit(func(s *podState) { s.mark(container, true, failure == nil) })
	return true
}

// supported reports whether there is a probe to run.
func (w *podWorker) supported(probe *corev1.Probe) bool {
	if profile.AimsAtLoopback(probe) {
		w.warn("Unsupported", profile.ErrLoopbackProbe.Error())
		w.edit(func(s *podState) { s.unsupported = profile.ErrLoopbackProbe.Error() })
		return false
	}
	return probe != nil
}

func (w *podWorker) graceOf(probe *corev1.Probe) time.Duration {
	if own := probe.TerminationGracePeriodSeconds; own != nil {
		return seconds(*own)
	}
	return w.gracePeriod()
}
