package follow

import (
	"context"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"muster.dev/muster/internal/podlog"
)

// logStreams fetches the output of pods on an existing cluster.
type logStreams struct {
	containers map[podlog.Source]*containerLog
	// started has every run of a container whose output has been asked for.
	started map[containerRun]bool
	running sync.WaitGroup
	// failed is set if some output is out of reach.
	failed    atomic.Bool
	jobsEnded atomic.Bool
	// tail is set while the containers that started before the follower are taken in.
	tail *int64
}

type containerRun struct {
	source  podlog.Source
	restart int32
}

// follow must not be called concurrently.
func (l *logStreams) follow(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, display *Display) {
	for _, status := range podlog.Started(pod) {
		source := podlog.SourceOf(pod, status.Name)
		run := containerRun{source: source, restart: status.RestartCount}
		if l.started[run] {
			continue
		}
		l.started[run] = true
		container := l.containers[source]
		if container == nil {
			container = &containerLog{streams: l, client: client, display: display, source: source, tail: l.tail}
			l.containers[source] = container
		}
		l.running.Go(func() { container.follow(ctx) })
	}
}

func (l *logStreams) drain(ctx context.Context) {
	l.jobsEnded.Store(true)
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
