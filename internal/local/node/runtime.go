package node

import (
	"context"
	"io"
	"net"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
)

// containerRuntime runs containers.
type containerRuntime interface {
	// open prepares for a pod's containers.
	open(pod *corev1.Pod) (podRuntime, error)
	// close kills whatever still runs.
	close()
}

// podRuntime runs the containers of one pod.
type podRuntime interface {
	address() string
	// start returns a configError or a profile.ImageError if the container may start once something else has changed.
	start(ctx context.Context, pod currentPod, container *corev1.Container) (runningContainer, error)
	// refresh brings the files of volumes up to date.
	refresh(ctx context.Context, pod currentPod)
	// cleanUp frees what the runtime keeps for a pod whose containers have all ended.
	cleanUp()
}

// currentPod returns the latest version of a pod. Volumes ask as they write, so that none is left with an older one.
type currentPod func() *corev1.Pod

type runningContainer interface {
	// stop sends the container's stop signal, and kill sends SIGKILL.
	stop()
	kill()
	// exited yields once all the container's output has been delivered.
	exited() <-chan exit
}

type exit struct {
	code    int32
	message string
}

// realContainer is one that is not simulated, and so can be probed and entered.
type realContainer interface {
	// imageID is empty unless the container runs in an image.
	imageID() string
	// exec runs a further command in the container, and returns its exit code.
	exec(ctx context.Context, argv []string, streams streams) (int32, error)
	// dial connects from the pods' network.
	dial(ctx context.Context, address string) (net.Conn, error)
}

// streams are those of a command. Each may be nil.
type streams struct {
	in       io.Reader
	out, err io.Writer
	terminal bool
	resize   <-chan remotecommand.TerminalSize
}

// configError keeps a container waiting and does not fail it, as a missing ConfigMap does.
type configError struct{ error }

func (e configError) Unwrap() error { return e.error }

// mountError is the cause of a configError that a kubelet reports in a FailedMount event.
type mountError struct{ error }

// killedBy is the exit code of a process that a signal ended.
func killedBy(signal syscall.Signal) int32 { return 128 + int32(signal) }
