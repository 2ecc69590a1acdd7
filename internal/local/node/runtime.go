package node

import (
	"context"
	"syscall"

	corev1 "k8s.io/api/core/v1"
)

// containerRuntime runs containers.
type containerRuntime interface {
	// start returns a configError if the container may start once something else has changed.
	start(ctx context.Context, pod *corev1.Pod, container *corev1.Container) (runningContainer, error)
	// release frees what the runtime keeps for a pod whose containers have all ended.
	release(pod *corev1.Pod)
	// close kills whatever still runs.
	close()
}

type runningContainer interface {
	signal(syscall.Signal)
	// exited yields the exit code, once all the container's output has been delivered.
	exited() <-chan int32
}

// configError is a missing ConfigMap, say. It is no failure of the container, which keeps waiting.
type configError struct{ error }

// killedBy is the exit code of a process that a signal ended.
func killedBy(signal syscall.Signal) int32 { return 128 + int32(signal) }
