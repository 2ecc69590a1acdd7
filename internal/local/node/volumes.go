package node

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	securejoin "github.com/cyphar/filepath-securejoin"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubernetes/pkg/volume/configmap"
	"k8s.io/kubernetes/pkg/volume/secret"
	volumeutil "k8s.io/kubernetes/pkg/volume/util"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/local/profile"
)

// volumes are the folders of one pod's volumes.
type volumes struct {
	client         kubernetes.Interface
	dir, claimsDir string

	mu sync.Mutex
	// written names the projected volumes that are in use.
	written map[string]bool
}

func (v *volumes) mount(
	ctx context.Context,
	current currentPod,
	m corev1.VolumeMount,
	env variables,
) (profile.Mount, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	pod := current()
	volume := pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == m.Name })]
	dir, err := v.prepare(ctx, pod, volume)
	if err != nil {
		return profile.Mount{}, err
	}
	// An earlier container may have left a link to the host in the volume.
	source, err := securejoin.SecureJoin(dir, m.SubPath+env.expand(m.SubPathExpr))
	if _, missing := os.Stat(source); err == nil && missing != nil {
		err = os.MkdirAll(source, 0o777)
	}
	readOnly := m.ReadOnly || profile.Projection(volume) != nil ||
		(volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ReadOnly)
	return profile.Mount{Source: source, Target: filepath.Join("/", m.MountPath), ReadOnly: readOnly}, err
}

func (v *volumes) prepare(ctx context.Context, pod *corev1.Pod, volume corev1.Volume) (dir string, err error) {
	dir = filepath.Join(v.dir, volume.Name)
	if source := volume.PersistentVolumeClaim; source != nil {
		claim, err := v.client.CoreV1().
			PersistentVolumeClaims(pod.Namespace).
			Get(ctx, source.ClaimName, metav1.GetOptions{})
		if err != nil {
			return "", err
		}
		dir = filepath.Join(v.claimsDir, string(claim.UID))
	}
	if err := os.MkdirAll(dir, 0o777); err != nil || profile.Projection(volume) == nil {
		return dir, err
	}
	if v.written == nil {
		v.written = map[string]bool{}
	}
	v.written[volume.Name] = true
	return dir, v.write(ctx, pod, volume)
}

func (v *volumes) refresh(ctx context.Context, current currentPod) (err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	pod := current()
	for _, volume := range pod.Spec.Volumes {
		if v.written[volume.Name] {
			err = errors.Join(err, v.write(ctx, pod, volume))
		}
	}
	return err
}

// close keeps a refresh from writing into a folder that is being removed.
func (v *volumes) close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	clear(v.written)
}

type files = map[string]volumeutil.FileProjection

func (v *volumes) write(ctx context.Context, pod *corev1.Pod, volume corev1.Volume) error {
	all := files{}
	projection := profile.Projection(volume)
	for _, source := range projection.Sources {
		// Pods cannot reach the API server, so its certificate is left out as its tokens are.
		if source.ConfigMap != nil && strings.HasPrefix(volume.Name, "kube-api-access-") {
			continue
		}
		some, err := v.filesOf(
			ctx,
			pod,
			source,
			new(ptr.Deref(projection.DefaultMode, corev1.ProjectedVolumeSourceDefaultMode)),
		)
		if err != nil {
			return err
		}
		maps.Copy(all, some)
	}
	writer, err := volumeutil.NewAtomicWriter(filepath.Join(v.dir, volume.Name), pod.Name)
	if err != nil {
		return err
	}
	return writer.Write(all, nil)
}

func (v *volumes) filesOf(
	ctx context.Context,
	pod *corev1.Pod,
	source corev1.VolumeProjection,
	mode *int32,
) (files, error) {
	switch c, s := source.ConfigMap, source.Secret; {
	case c != nil:
		obj, err := v.client.CoreV1().ConfigMaps(pod.Namespace).Get(ctx, c.Name, metav1.GetOptions{})
		if err != nil {
			return nil, unlessOptional(c.Optional, err)
		}
		return configmap.MakePayload(c.Items, obj, mode, nil, ptr.Deref(c.Optional, false))
	case s != nil:
		obj, err := v.client.CoreV1().Secrets(pod.Namespace).Get(ctx, s.Name, metav1.GetOptions{})
		if err != nil {
			return nil, unlessOptional(s.Optional, err)
		}
		return secret.MakePayload(s.Items, obj, mode, nil, ptr.Deref(s.Optional, false))
	}
	found := files{}
	resolver := envResolver{client: v.client, pod: pod, container: &pod.Spec.Containers[0]}
	for _, item := range ptr.Deref(source.DownwardAPI, corev1.DownwardAPIProjection{}).Items {
		value, err := resolver.valueFrom(
			ctx,
			&corev1.EnvVarSource{FieldRef: item.FieldRef, ResourceFieldRef: item.ResourceFieldRef},
		)
		if err != nil {
			return nil, err
		}
		found[filepath.Clean(item.Path)] = volumeutil.FileProjection{
			Data: []byte(*value),
			Mode: ptr.Deref(item.Mode, *mode),
		}
	}
	return found, nil
}
