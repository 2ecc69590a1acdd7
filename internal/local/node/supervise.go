package node

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"muster.dev/muster/internal/local/profile"
)

const (
	exitStartError = 128
	pullErrorShown = 2 * time.Second
	// As on a kubelet, the first restart is at once. The next waits 10 s, and so on up to 5 minutes.
	firstBackOff = 10 * time.Second
	maxBackOff   = 5 * time.Minute
)

// supervise runs a container under its restart policy until it is done or ctx ends.
func (w *podWorker) supervise(ctx context.Context, container *corev1.Container, started func()) (succeeded bool) {
	var delay, pullDelay time.Duration
	exits := 0
	for ctx.Err() == nil {
		exit, err := w.runOnce(ctx, container, started)
		if failure, is := errors.AsType[profile.ImageError](err); is {
			pullDelay = nextBackOff(pullDelay)
			w.backOffPull(ctx, container, failure, pullDelay)
			continue
		}
		pullDelay = 0
		if err != nil {
			w.reportLack(container, err)
			sleep(ctx, retryDelay)
			continue
		}
		restart := ctx.Err() == nil && w.stopping.Err() == nil && shouldRestart(w.current(), container, exit.ExitCode)
		if exit.FinishedAt.Sub(exit.StartedAt.Time) > 2*maxBackOff {
			delay = 0
		}
		exits++
		pause := w.shorten(delay, exits)
		w.edit(func(s *podState) {
			s.exit(container.Name, exit)
			if restart && delay > 0 {
				s.wait(container.Name, profile.ReasonCrashLoop, fmt.Sprintf("restarting in %s", pause))
			}
		})
		if !restart {
			return exit.ExitCode == 0
		}
		sleep(ctx, pause)
		delay = nextBackOff(delay)
	}
	return false
}

// shorten applies --max-backoff. A crash loop that no Job's limit will end soon gets its usual delays back, since a
// run notices such a loop only while the container waits.
func (w *podWorker) shorten(delay time.Duration, exits int) time.Duration {
	pod := w.current()
	owner := metav1.GetControllerOfNoCopy(pod)
	ofJob := owner != nil && owner.APIVersion == batchv1.SchemeGroupVersion.String()
	counted := ofJob && pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure
	if w.maxBackOff == 0 || (!counted && exits >= profile.CrashesInALoop) {
		return delay
	}
	return min(delay, w.maxBackOff)
}

// reportLack says what a container waits for. A kubelet gives the cause of a failed mount only in the event. Here it is
// in the status too, so that a local run can tell that the pod is stuck.
func (w *podWorker) reportLack(container *corev1.Container, err error) {
	reason := profile.ReasonConfigError
	if _, unmounted := errors.AsType[mountError](err); unmounted {
		reason = usualWait(w.current())
		w.warn("FailedMount", err.Error())
	}
	w.edit(func(s *podState) { s.wait(container.Name, reason, err.Error()) })
}

func nextBackOff(last time.Duration) time.Duration { return min(max(2*last, firstBackOff), maxBackOff) }

// backOffPull shows a failed pull as a kubelet does: first the failure, and then the wait for the next try.
func (w *podWorker) backOffPull(ctx context.Context, c *corev1.Container, err profile.ImageError, delay time.Duration) {
	w.warn("Failed", err.Error())
	w.edit(func(s *podState) { s.wait(c.Name, err.Reason, err.Error()) })
	sleep(ctx, pullErrorShown)
	if err.Reason == profile.ReasonImagePull {
		w.edit(func(s *podState) { s.wait(c.Name, profile.ReasonImagePullBackOff, err.Error()) })
	}
	sleep(ctx, delay-pullErrorShown)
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
	running, err := w.runtime.start(ctx, w.current, container)
	exit := corev1.ContainerStateTerminated{StartedAt: now(), Reason: "Error"}
	_, lacksConfig := errors.AsType[configError](err)
	_, lacksImage := errors.AsType[profile.ImageError](err)
	if lacksConfig || lacksImage {
		return exit, err
	}
	actual, isReal := running.(realContainer)
	w.edit(func(s *podState) {
		s.start(container.Name, exit.StartedAt)
		if isReal && err == nil {
			up := container.StartupProbe == nil && (container.Lifecycle == nil || container.Lifecycle.PostStart == nil)
			s.mark(container.Name, up, up && container.ReadinessProbe == nil)
			s.setImageID(container.Name, actual.imageID())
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
