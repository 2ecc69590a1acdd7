package follow

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"

	"muster.dev/muster/internal/podlog"
)

// logStreams fetches the output of pods on an existing cluster.
type logStreams struct {
	// started has every run of a container whose output has been asked for.
	started map[containerRun]bool
	running sync.WaitGroup
	failed  atomic.Bool
	// tail applies to the containers that started before since.
	tail  *int64
	since time.Time
}

type containerRun struct {
	source  podlog.Source
	restart int32
}

// follow must not be called concurrently.
func (l *logStreams) follow(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, display *Display) {
	stream := func(source podlog.Source, options corev1.PodLogOptions) {
		if err := podlog.Fetch(ctx, client, source, options, display.Output); err != nil && ctx.Err() == nil {
			display.Notice("Warning: %v", err)
			// A pod may be deleted at any time, so a missing one is no failure.
			if !apierrors.IsNotFound(err) {
				l.failed.Store(true)
			}
		}
	}
	for _, status := range podlog.Started(pod) {
		source := podlog.SourceOf(pod, status.Name)
		run := containerRun{source: source, restart: status.RestartCount}
		if l.started[run] {
			continue
		}
		options := corev1.PodLogOptions{Follow: true}
		if startOf(status).Before(l.since) {
			options.TailLines = l.tail
		}
		// A run that was over before we saw it is still kept by the kubelet.
		previous := containerRun{source: source, restart: run.restart - 1}
		missed := run.restart > 0 && !l.started[previous] && options.TailLines == nil
		l.started[run] = true
		l.running.Go(func() {
			if missed {
				stream(source, corev1.PodLogOptions{Previous: true})
			}
			stream(source, options)
		})
	}
}

func startOf(status corev1.ContainerStatus) time.Time {
	if running := status.State.Running; running != nil {
		return running.StartedAt.Time
	}
	if ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); ended != nil {
		return ended.StartedAt.Time
	}
	return time.Time{}
}

func (l *logStreams) drain(ctx context.Context) {
	drained := make(chan struct{})
	go func() {
		l.running.Wait()
		close(drained)
	}()
	select {
	case <-drained:
	case <-ctx.Done():
	}
}
