package follow

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/podlog"
)

// kubeletPatience is how long a kubelet is still waited for once the jobs have ended. Until then there is no limit.
const kubeletPatience = 10 * time.Second

// containerLog follows the output of one container through its restarts, and through those of its kubelet.
//
// A kubelet that stops ends its streams as cleanly as a container does. So a run has been read in full only when a
// read that began after its end has brought nothing new.
type containerLog struct {
	streams *logStreams
	client  kubernetes.Interface
	display *Display
	source  podlog.Source

	// mu is held while the container is followed, and guards the rest.
	mu     sync.Mutex
	cursor podlog.Cursor
	// tail is set until the last lines from before the follower's start have been read.
	tail *int64
	// run is the restart count of the run that the cursor is in, and opened is set once a read of it has succeeded.
	run    int32
	opened bool
	// failingSince is zero unless the latest read has failed.
	failingSince time.Time
}

// follow returns when the container does not run, and all its output has been shown or is out of reach.
func (c *containerLog) follow(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.cursor.Flush(c.source, c.display.Output)
	pace := wait.Backoff{Duration: 25 * time.Millisecond, Factor: 2, Steps: 10, Cap: 2 * time.Second}
	_ = pace.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		done, err := c.read(ctx)
		switch {
		case err == nil || ctx.Err() != nil:
			return done, nil
		case c.failingSince.IsZero() && !apierrors.IsForbidden(err):
			c.failingSince = time.Now()
			c.display.Notice("Warning: %v; trying again", err)
			return false, nil
		case apierrors.IsForbidden(err) || (c.streams.jobsEnded.Load() && time.Since(c.failingSince) > kubeletPatience):
			c.lose(err)
			return true, nil
		default:
			return false, nil
		}
	})
}

// read goes on from the cursor for as long as one stream lasts. It first reads the pod live, because a log is asked
// for by name, and a watch may not yet show that the name has passed to another pod or another run.
func (c *containerLog) read(ctx context.Context) (done bool, err error) {
	pod, err := c.client.CoreV1().Pods(c.source.Namespace).Get(ctx, c.source.Pod, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || (err == nil && pod.UID != c.source.UID) {
		// A pod may be deleted at any time, so a missing one is no failure.
		if !c.opened {
			c.display.Notice("Warning: pod %s was deleted before all its output could be read", c.source.Pod)
		}
		return true, nil
	}
	if err != nil {
		return false, fmt.Errorf("cannot read pod %s: %w", c.source.Pod, err)
	}
	started := podlog.Started(pod)
	at := slices.IndexFunc(started, func(s corev1.ContainerStatus) bool { return s.Name == c.source.Container })
	if at < 0 {
		return true, nil
	}
	status := started[at]
	if err := c.moveTo(ctx, status.RestartCount); err != nil {
		return false, err
	}
	if status.State.Running == nil || tracking.Ended(pod) {
		err := c.finishRun(ctx, corev1.PodLogOptions{})
		return err == nil, err
	}
	_, err = c.readOnce(ctx, corev1.PodLogOptions{Follow: true})
	return false, err
}

// moveTo reads what is left of the run before the current one, which the kubelet still keeps.
func (c *containerLog) moveTo(ctx context.Context, run int32) error {
	if run > c.run && c.tail == nil {
		if err := c.finishRun(ctx, corev1.PodLogOptions{Previous: true}); err != nil {
			return err
		}
		c.opened = false
	}
	c.run = run
	return nil
}

// finishRun reads a run that has ended.
func (c *containerLog) finishRun(ctx context.Context, options corev1.PodLogOptions) error {
	for {
		news, err := c.readOnce(ctx, options)
		// A kubelet answers so for a container that it has removed.
		removed := apierrors.IsBadRequest(err)
		if err != nil && !removed {
			return err
		}
		if removed && !c.opened {
			c.lose(err)
		}
		if !news {
			c.cursor.Flush(c.source, c.display.Output)
			return nil
		}
	}
}

func (c *containerLog) readOnce(ctx context.Context, options corev1.PodLogOptions) (news bool, err error) {
	if err := c.readTail(ctx); err != nil {
		return false, err
	}
	news, err = c.cursor.Read(ctx, c.client, c.source, options, c.display.Output)
	c.opened = err == nil || (c.opened && apierrors.IsBadRequest(err))
	if news || err == nil {
		c.failingSince = time.Time{}
	}
	return news, err
}

// readTail reads one line even if none is wanted, so that the cursor has a place to go on from.
func (c *containerLog) readTail(ctx context.Context) error {
	if c.tail == nil {
		return nil
	}
	deliver := c.display.Output
	if *c.tail == 0 {
		deliver = func(podlog.Line) {}
	}
	_, err := c.cursor.Read(ctx, c.client, c.source, corev1.PodLogOptions{TailLines: new(max(*c.tail, 1))}, deliver)
	if err == nil {
		c.tail = nil
	}
	return err
}

func (c *containerLog) lose(err error) {
	c.display.Notice("Warning: %v", err)
	c.streams.failed.Store(true)
}
