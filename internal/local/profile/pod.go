package profile

import (
	"errors"
	"net"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// ErrLoopbackProbe is the result of a probe that is aimed at its node.
var ErrLoopbackProbe = errors.New(
	"a probe of the node's loopback is unsupported, because local nodes have none of their own",
)

// AimsAtLoopback reports whether a probe, which may be nil, is aimed at its node's loopback.
func AimsAtLoopback(probe *corev1.Probe) bool {
	var host string
	switch {
	case probe == nil:
		return false
	case probe.HTTPGet != nil:
		host = probe.HTTPGet.Host
	case probe.TCPSocket != nil:
		host = probe.TCPSocket.Host
	}
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// Idles reports whether a container only runs Kubernetes' pause program.
func Idles(container *corev1.Container) bool {
	name, _, _ := strings.Cut(filepath.Base(container.Image), ":")
	return name == "pause" && len(container.Command) == 0
}

// IsPlainInit reports whether a container is an init container that is no sidecar.
func IsPlainInit(pod *corev1.Pod, container *corev1.Container) bool {
	named := func(init corev1.Container) bool { return init.Name == container.Name }
	return slices.ContainsFunc(pod.Spec.InitContainers, named) && !podutil.IsRestartableInitContainer(container)
}

// provided reports whether local nodes have volumes of this type.
func provided(v corev1.Volume) bool {
	untyped := v.VolumeSource == corev1.VolumeSource{}
	return untyped || v.EmptyDir != nil || v.PersistentVolumeClaim != nil || v.Ephemeral != nil || Projection(v) != nil
}

// Projection returns any volume whose files come from the API as a projected one, and nil for the others.
func Projection(v corev1.Volume) *corev1.ProjectedVolumeSource {
	var source corev1.VolumeProjection
	var mode *int32
	switch {
	case v.ConfigMap != nil:
		mode = v.ConfigMap.DefaultMode
		source.ConfigMap = &corev1.ConfigMapProjection{
			LocalObjectReference: v.ConfigMap.LocalObjectReference,
			Items:                v.ConfigMap.Items,
			Optional:             v.ConfigMap.Optional,
		}
	case v.Secret != nil:
		mode = v.Secret.DefaultMode
		source.Secret = &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: v.Secret.SecretName},
			Items:                v.Secret.Items,
			Optional:             v.Secret.Optional,
		}
	case v.DownwardAPI != nil:
		mode = v.DownwardAPI.DefaultMode
		source.DownwardAPI = &corev1.DownwardAPIProjection{Items: v.DownwardAPI.Items}
	default:
		return v.Projected
	}
	return &corev1.ProjectedVolumeSource{DefaultMode: mode, Sources: []corev1.VolumeProjection{source}}
}
