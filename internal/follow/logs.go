package follow

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"muster.dev/muster/internal/podlog"
	"muster.dev/muster/internal/tracking"
)

// logStreams fetches the output of pods on an existing cluster.
type logStreams struct {
	// started has every run of a container whose output has been asked for.
	started map[containerRun]bool
	running sync.WaitGroup
}

type containerRun struct {
	source  podlog.Source
	restart int32
}

// follow must not be called concurrently.
func (l *logStreams) follow(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, display *Display) {
	if l.started == nil {
		l.started = map[containerRun]bool{}
	}
	for _, status := range tracking.Containers(pod) {
		source := podlog.SourceOf(pod, status.Name)
		hasRun := status.State.Waiting == nil || status.LastTerminationState.Terminated != nil
		if !hasRun || l.started[containerRun{source, status.RestartCount}] {
			continue
		}
		// A run that was over before we saw it is still kept by the kubelet.
		missed := status.RestartCount > 0 && !l.started[containerRun{source, status.RestartCount - 1}]
		l.started[containerRun{source, status.RestartCount}] = true
		l.running.Go(func() {
			if missed {
				stream(ctx, client, source, corev1.PodLogOptions{Previous: true}, display)
			}
			stream(ctx, client, source, corev1.PodLogOptions{Follow: true}, display)
		})
	}
}

func stream(ctx context.Context, client kubernetes.Interface, source podlog.Source, options corev1.PodLogOptions, display *Display) {
	options.Container = source.Container
	body, err := client.CoreV1().Pods(source.Namespace).GetLogs(source.Pod, &options).Stream(ctx)
	if err == nil {
		err = podlog.Split(body, source, display.Output)
		_ = body.Close()
	}
	if err != nil && ctx.Err() == nil {
		display.Notice("Cannot read the output of pod %s: %v", source.Pod, err)
	}
}

// drain waits for the streams to end, but not for ever: some pods may still be running.
func (l *logStreams) drain(ctx context.Context) {
	drained := make(chan struct{})
	go func() {
		l.running.Wait()
		close(drained)
	}()
	select {
	case <-drained:
	case <-ctx.Done():
	case <-time.After(30 * time.Second):
	}
}
