package node

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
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
	client   kubernetes.Interface
	api      apiAccess
	dir      string
	claimDir func(*corev1.PersistentVolumeClaim) string
	gids     profile.IDs

	mu sync.Mutex
	// prepared names the volumes that are in use.
	prepared map[string]bool
}

func (v *volumes) mount(
	ctx context.Context,
	pod currentPod,
	m corev1.VolumeMount,
	env variables,
) (profile.Mount, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	latest := pod()
	index := slices.IndexFunc(latest.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == m.Name })
	volume := latest.Spec.Volumes[index]
	dir, err := v.prepare(ctx, latest, volume)
	if err != nil {
		return profile.Mount{}, err
	}
	source, err := subFolder(dir, m.SubPath+env.expand(m.SubPathExpr))
	claim := ptr.Deref(volume.PersistentVolumeClaim, corev1.PersistentVolumeClaimVolumeSource{})
	readOnly := m.ReadOnly || claim.ReadOnly || profile.Projection(volume) != nil
	return profile.Mount{Source: source, Target: filepath.Join("/", m.MountPath), ReadOnly: readOnly}, err
}

// subFolder returns what a subPath names. If that is missing, it becomes a folder with the mode of its volume.
func subFolder(volume, subPath string) (string, error) {
	// An earlier container may have left a link to the host in the volume.
	path, err := securejoin.SecureJoin(volume, subPath)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(volume)
	if err != nil {
		return "", err
	}
	return path, makeSharedFolder(path, info.Mode())
}

func (v *volumes) prepare(ctx context.Context, pod *corev1.Pod, volume corev1.Volume) (string, error) {
	dir := filepath.Join(v.dir, volume.Name)
	if source := volume.PersistentVolumeClaim; source != nil {
		claims := v.client.CoreV1().PersistentVolumeClaims(pod.Namespace)
		claim, err := claims.Get(ctx, source.ClaimName, metav1.GetOptions{})
		if err != nil {
			return "", err
		}
		dir = v.claimDir(claim)
	}
	if profile.Projection(volume) != nil {
		v.prepared[volume.Name] = true
		// With strict modes, sshd refuses keys in a folder that everyone can write to.
		if err := makeSharedFolder(dir, 0o755); err != nil {
			return "", err
		}
		return dir, v.write(ctx, pod, volume)
	}
	if err := makeSharedFolder(dir, 0o777); err != nil || v.prepared[volume.Name] {
		return dir, err
	}
	err := v.applyFSGroup(pod, dir, 0o660)
	v.prepared[volume.Name] = err == nil
	return dir, err
}

func (v *volumes) applyFSGroup(pod *corev1.Pod, dir string, permissions fs.FileMode) error {
	security := pod.Spec.SecurityContext
	if security == nil || security.FSGroup == nil {
		return nil
	}
	return giveToGroup(dir, v.gids.OrRoot(*security.FSGroup), permissions)
}

func (v *volumes) refresh(ctx context.Context, current currentPod) (err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	pod := current()
	for _, volume := range pod.Spec.Volumes {
		if v.prepared[volume.Name] && profile.Projection(volume) != nil {
			err = errors.Join(err, v.write(ctx, pod, volume))
		}
	}
	return err
}

// close keeps a refresh from writing into a folder that is being removed.
func (v *volumes) close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	clear(v.prepared)
}

type files = map[string]volumeutil.FileProjection

func (v *volumes) write(ctx context.Context, pod *corev1.Pod, volume corev1.Volume) error {
	all := files{}
	projection := profile.Projection(volume)
	mode := ptr.Deref(projection.DefaultMode, corev1.ProjectedVolumeSourceDefaultMode)
	for _, source := range projection.Sources {
		some, err := v.filesOf(ctx, pod, source, &mode)
		if err != nil {
			return err
		}
		maps.Copy(all, some)
	}
	dir := filepath.Join(v.dir, volume.Name)
	writer, err := volumeutil.NewAtomicWriter(dir, pod.Name)
	if err != nil {
		return err
	}
	return writer.Write(all, func(string) error { return v.applyFSGroup(pod, dir, 0o440) })
}

func (v *volumes) filesOf(
	ctx context.Context,
	pod *corev1.Pod,
	source corev1.VolumeProjection,
	mode *int32,
) (files, error) {
	switch {
	case source.ServiceAccountToken != nil:
		return v.api.tokenFiles(pod, source.ServiceAccountToken, *mode)
	case source.ConfigMap != nil && source.ConfigMap.Name == rootCAName:
		c := source.ConfigMap
		return configmap.MakePayload(c.Items, v.api.rootCA, mode, nil, ptr.Deref(c.Optional, false))
	case source.ConfigMap != nil:
		c := source.ConfigMap
		obj, err := v.client.CoreV1().ConfigMaps(pod.Namespace).Get(ctx, c.Name, metav1.GetOptions{})
		if err != nil {
			return nil, unlessOptional(c.Optional, err)
		}
		return configmap.MakePayload(c.Items, obj, mode, nil, ptr.Deref(c.Optional, false))
	case source.Secret != nil:
		s := source.Secret
		obj, err := v.client.CoreV1().Secrets(pod.Namespace).Get(ctx, s.Name, metav1.GetOptions{})
		if err != nil {
			return nil, unlessOptional(s.Optional, err)
		}
		return secret.MakePayload(s.Items, obj, mode, nil, ptr.Deref(s.Optional, false))
	}
	found := files{}
	resolver := envResolver{client: v.client, pod: pod, container: &pod.Spec.Containers[0]}
	for _, item := range ptr.Deref(source.DownwardAPI, corev1.DownwardAPIProjection{}).Items {
		from := &corev1.EnvVarSource{FieldRef: item.FieldRef, ResourceFieldRef: item.ResourceFieldRef}
		value, err := resolver.valueFrom(ctx, from)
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
