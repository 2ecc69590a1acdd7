package node

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"muster.dev/muster/internal/local/profile"
)

const (
	exitStartError   = 128
	configRetryDelay = time.Second
	// As on a kubelet, the first restart is at once. The next waits 10 s, and so on up to 5 minutes.
	firstCrashDelay = 10 * time.Second
	maxCrashDelay   = 5 * time.Minute
)

// supervise runs a container under its restart policy until it is done or ctx ends.
func (w *podWorker) supervise(ctx context.Context, container *corev1.Container, started func()) (succeeded bool) {
	var delay time.Duration
	for ctx.Err() == nil {
		exit, err := w.runOnce(ctx, container, started)
		if err != nil {
			w.edit(func(s *podState) { s.wait(container.Name, profile.ReasonConfigError, err.Error()) })
			sleep(ctx, configRetryDelay)
			continue
		}
		restart := ctx.Err() == nil && w.stopping.Err() == nil && shouldRestart(w.current(), container, exit.ExitCode)
		if exit.FinishedAt.Sub(exit.StartedAt.Time) > 2*maxCrashDelay {
			delay = 0
		}
		w.edit(func(s *podState) {
			s.exit(container.Name, exit)
			if restart && delay > 0 {
				s.wait(container.Name, profile.ReasonCrashLoop, fmt.Sprintf("restarting in %s", delay))
			}
		})
		if !restart {
			return exit.ExitCode == 0
		}
		sleep(ctx, delay)
		delay = min(max(2*delay, firstCrashDelay), maxCrashDelay)
	}
	return false
}

func shouldRestart(pod *corev1.Pod, container *corev1.Container, exitCode int32) bool {
	if exitCode == 0 && profile.IsPlainInit(pod, container) {
		return false
	}
	return podutil.ContainerShouldRestart(*container, pod.Spec, exitCode)
}

// runOnce returns an error only if the container should keep waiting.
func (w *podWorker) runOnce(
	ctx context.Context,
	container *corev1.Container,
	started func(),
) (corev1.ContainerStateTerminated, error) {
	exit := corev1.ContainerStateTerminated{StartedAt: now(), Reason: "Error"}
	running, err := w.runtime.start(ctx, w.current, container)
	if _, waits := errors.AsType[configError](err); waits {
		return exit, err
	}
	actual, isReal := running.(realContainer)
	w.edit(func(s *podState) {
		s.start(container.Name, exit.StartedAt)
		if isReal && err == nil {
			up := container.StartupProbe == nil && (container.Lifecycle == nil || container.Lifecycle.PostStart == nil)
			s.mark(container.Name, up, up && container.ReadinessProbe == nil)
			w.running[container.Name] = actual
		}
	})
	defer w.edit(func(*podState) { delete(w.running, container.Name) })
	if err != nil {
		exit.ExitCode = exitStartError
		exit.Reason = "StartError"
		exit.Message = err.Error()
	} else {
		result := w.await(ctx, container, running, started)
		exit.ExitCode = result.code
		exit.Message = strings.ToValidUTF8(result.message, "")
	}
	if exit.ExitCode == 0 {
		exit.Reason = "Completed"
	}
	exit.FinishedAt = now()
	return exit, nil
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
