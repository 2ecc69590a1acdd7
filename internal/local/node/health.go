package node

import (
	"context"
	"fmt"
	"slices"
	"sync"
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
		running.stop()
	}
	helpers.Go(func() {
		grace, failure := w.attend(alive, p, hooks.PostStart, started)
		if failure != nil {
			w.warn("Unhealthy", fmt.Sprintf("Stopping container %s: %v", container.Name, failure))
			timer := time.AfterFunc(grace, running.kill)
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
			running.kill()
			killing = nil
		}
	}
}

// attend keeps a container's readiness current until ctx ends. If the container turns out to be unhealthy,
// attend returns why, with the time that it gets to stop.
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
	w.reportUnsupportedProbes(c)
	for failure := range p.verdicts(ctx, c.StartupProbe) {
		if failure != nil {
			return w.graceOf(c.StartupProbe), fmt.Errorf("its start-up probe failed: %w", failure)
		}
		break
	}
	if runs(c.StartupProbe) && ctx.Err() != nil {
		return 0, nil
	}
	w.edit(func(s *podState) { s.mark(c.Name, true, c.ReadinessProbe == nil) })
	started()
	ctx, cancel := context.WithCancel(ctx)
	var readiness sync.WaitGroup
	defer readiness.Wait()
	defer cancel()
	readiness.Go(func() { w.followReadiness(ctx, p) })
	for failure := range p.verdicts(ctx, c.LivenessProbe) {
		// A pod that is stopping may well stop answering.
		if failure != nil && w.stopping.Err() == nil {
			return w.graceOf(c.LivenessProbe), fmt.Errorf("its liveness probe failed: %w", failure)
		}
	}
	<-ctx.Done()
	return 0, nil
}

func (w *podWorker) followReadiness(ctx context.Context, p prober) {
	for failure := range p.verdicts(ctx, p.container.ReadinessProbe) {
		if failure != nil {
			w.warn("Unhealthy", "Readiness probe failed: "+failure.Error())
		}
		w.edit(func(s *podState) { s.mark(p.container.Name, true, failure == nil) })
	}
}

func (w *podWorker) reportUnsupportedProbes(c *corev1.Container) {
	probes := []*corev1.Probe{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe}
	if slices.ContainsFunc(probes, profile.AimsAtLoopback) {
		w.warn("Unsupported", profile.ErrLoopbackProbe.Error())
		w.edit(func(s *podState) { s.unsupported = profile.ErrLoopbackProbe.Error() })
	}
}

func (w *podWorker) graceOf(probe *corev1.Probe) time.Duration {
	if own := probe.TerminationGracePeriodSeconds; own != nil {
		return seconds(*own)
	}
	return w.gracePeriod()
}
