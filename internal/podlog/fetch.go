package podlog

import (
	"context"
	"fmt"
	"io"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
)

// Started returns the containers that can have output, init containers first.
func Started(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.DeleteFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), NeverRan)
}

// ReasonStatusUnknown is that of an exit which a kubelet has made up, because it finds no container.
const ReasonStatusUnknown = "ContainerStatusUnknown"

// NeverRan reports whether a container still waits for its first start, or did until its pod was stopped.
// A kubelet then gives it the exit code 137, and refuses to serve its log.
func NeverRan(status corev1.ContainerStatus) bool {
	exit := status.State.Terminated
	madeUp := exit != nil && exit.Reason == ReasonStatusUnknown && exit.StartedAt.IsZero() && status.ContainerID == ""
	return (status.State.Waiting != nil || madeUp) && status.LastTerminationState.Terminated == nil
}

// Fetch delivers a container's output from the API server.
func Fetch(
	ctx context.Context,
	client kubernetes.Interface,
	source Source,
	options corev1.PodLogOptions,
	deliver func(Line),
) error {
	return stream(ctx, client, source, options, func(body io.Reader) error { return Split(body, source, deliver) })
}

func stream(
	ctx context.Context,
	client kubernetes.Interface,
	source Source,
	options corev1.PodLogOptions,
	read func(body io.Reader) error,
) error {
	options.Container = source.Container
	body, err := client.CoreV1().Pods(source.Namespace).GetLogs(source.Pod, &options).Stream(ctx)
	if err == nil {
		err = read(body)
		_ = body.Close()
	}
	if err != nil {
		return fmt.Errorf("cannot read the output of pod %s: %w", source.Pod, err)
	}
	return nil
}
