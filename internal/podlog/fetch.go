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
	return slices.DeleteFunc(
		slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses),
		func(s corev1.ContainerStatus) bool {
			return s.State.Waiting != nil && s.LastTerminationState.Terminated == nil
		},
	)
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
