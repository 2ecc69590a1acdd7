package node

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	podresource "k8s.io/kubernetes/pkg/api/v1/resource"
	"k8s.io/kubernetes/pkg/fieldpath"
	"k8s.io/kubernetes/third_party/forked/golang/expansion"
	"k8s.io/utils/ptr"
)

// variables are the environment that a container's spec declares.
type variables map[string]string

// expand replaces $(NAME) as the kubelet does.
func (v variables) expand(text string) string {
	return expansion.Expand(text, expansion.MappingFuncFor(v))
}

func (v variables) setDefault(name, value string) {
	if _, set := v[name]; !set {
		v[name] = value
	}
}

// envResolver looks up the variables of one container.
type envResolver struct {
	client    kubernetes.Interface
	pod       *corev1.Pod
	container *corev1.Container
	address   string
}

func (r envResolver) resolve(ctx context.Context, defaults, overrides variables) (variables, error) {
	env := maps.Clone(defaults)
	for _, source := range r.container.EnvFrom {
		var data map[string]string
		var err error
		if ref := source.ConfigMapRef; ref != nil {
			data, err = r.configMap(ctx, ref.Name)
			err = unlessOptional(ref.Optional, err)
		} else if ref := source.SecretRef; ref != nil {
			data, err = r.secret(ctx, ref.Name)
			err = unlessOptional(ref.Optional, err)
		}
		if err != nil {
			return nil, err
		}
		for key, value := range data {
			env[source.Prefix+key] = value
		}
	}
	maps.Copy(env, overrides)
	for _, variable := range r.container.Env {
		if _, overridden := overrides[variable.Name]; overridden {
			continue
		}
		if variable.ValueFrom == nil {
			env[variable.Name] = env.expand(variable.Value)
			continue
		}
		value, err := r.valueFrom(ctx, variable.ValueFrom)
		if err != nil {
			return nil, fmt.Errorf("variable %s: %w", variable.Name, err)
		}
		if value != nil {
			env[variable.Name] = *value
		}
	}
	return env, nil
}

// valueFrom returns nil for an optional value that is absent.
func (r envResolver) valueFrom(ctx context.Context, from *corev1.EnvVarSource) (*string, error) {
	switch {
	case from.FieldRef != nil:
		value, err := r.podField(from.FieldRef.FieldPath)
		return &value, err
	case from.ResourceFieldRef != nil:
		value, err := r.resourceField(ctx, from.ResourceFieldRef)
		return &value, err
	case from.ConfigMapKeyRef != nil:
		ref := from.ConfigMapKeyRef
		return pickKey(ctx, r.configMap, ref.Name, ref.Key, ref.Optional)
	case from.SecretKeyRef != nil:
		ref := from.SecretKeyRef
		return pickKey(ctx, r.secret, ref.Name, ref.Key, ref.Optional)
	case from.FileKeyRef != nil && ptr.Deref(from.FileKeyRef.Optional, false):
		return nil, nil
	default:
		return nil, fmt.Errorf("its source is a file in a volume, which local nodes do not support")
	}
}

func pickKey(
	ctx context.Context,
	read func(context.Context, string) (map[string]string, error),
	name, key string,
	optional *bool,
) (*string, error) {
	data, err := read(ctx, name)
	if value, found := data[key]; found {
		return &value, nil
	}
	if err == nil && !ptr.Deref(optional, false) {
		return nil, fmt.Errorf("%s has no key %q", name, key)
	}
	return nil, unlessOptional(optional, err)
}

func unlessOptional(optional *bool, err error) error {
	if ptr.Deref(optional, false) && apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func (r envResolver) configMap(ctx context.Context, name string) (map[string]string, error) {
	configMap, err := r.client.CoreV1().ConfigMaps(r.pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return configMap.Data, nil
}

func (r envResolver) secret(ctx context.Context, name string) (map[string]string, error) {
	secret, err := r.client.CoreV1().Secrets(r.pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	data := map[string]string{}
	for key, value := range secret.Data {
		data[key] = string(value)
	}
	return data, nil
}

// resourceField needs the node, whose capacity stands in for a limit that is not set.
func (r envResolver) resourceField(ctx context.Context, ref *corev1.ResourceFieldSelector) (string, error) {
	node, err := r.client.CoreV1().Nodes().Get(ctx, r.pod.Spec.NodeName, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	name := cmp.Or(ref.ContainerName, r.container.Name)
	return podresource.ExtractResourceValueByContainerNameAndNodeAllocatable(ref, r.pod, name, node.Status.Allocatable)
}

func (r envResolver) podField(path string) (string, error) {
	switch pod := r.pod; {
	case path == "spec.nodeName":
		return pod.Spec.NodeName, nil
	case path == "spec.serviceAccountName":
		return pod.Spec.ServiceAccountName, nil
	case strings.HasPrefix(path, "status.podIP"):
		return r.address, nil
	case strings.HasPrefix(path, "status.hostIP"):
		return loopback, nil
	default:
		return fieldpath.ExtractFieldPathAsString(pod, path)
	}
}
