package doctor

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/client/rivals"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/gang"
)

// source is a key of a ConfigMap.
type source struct{ namespace, name, key string }

func (s source) String() string { return fmt.Sprintf("configmap/%s in %s", s.name, s.namespace) }

// usualSource is where Volcano's own manifest has the configuration. It stays when the scheduler is deleted.
var usualSource = source{
	namespace: "volcano-system",
	name:      "volcano-scheduler-configmap",
	key:       "volcano-scheduler.conf",
}

// schedulerConfiguration says how to get from Muster what Volcano's scheduler is set to do.
func (e *examination) schedulerConfiguration(ctx context.Context) (err error) {
	if !e.hasVolcano() {
		return nil
	}
	for _, s := range e.configurationSources() {
		err = errors.Join(err, e.examineConfiguration(ctx, s))
	}
	return errors.Join(err, e.namespaceQueues(ctx))
}

func (e *examination) configurationSources() (sources []source) {
	seen := false
	for _, rival := range e.rivals {
		if rival.Program != rivals.VolcanoScheduler || rival.Pod == nil {
			continue
		}
		seen = true
		files := flagValues(rival.Pod, "--scheduler-conf")
		if len(files) == 0 {
			e.found(Warning, "%s has no --scheduler-conf, so no ConfigMap was read for it", rival)
		}
		for _, file := range files {
			s, found := sourceOf(rival.Pod, file)
			s.namespace = rival.Namespace
			if !found {
				e.found(Warning, "cannot check the file %q of %s, which is from no ConfigMap", file, rival)
			} else if !slices.Contains(sources, s) {
				sources = append(sources, s)
			}
		}
	}
	if !seen {
		return []source{usualSource}
	}
	return sources
}

func (e *examination) examineConfiguration(ctx context.Context, s source) error {
	configMap, err := e.Typed.CoreV1().ConfigMaps(s.namespace).Get(ctx, s.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	text, has := configMap.Data[s.key]
	if !has {
		return fmt.Errorf("%s has no key %q", s, s.key)
	}
	// Queues that cannot be listed count as having no annotations.
	stored, _ := e.storedQueues()
	counterparts, err := counterpartsOf(text, stored)
	if err != nil {
		return fmt.Errorf("the key %q of %s: %w", s.key, s, err)
	}
	for _, c := range counterparts {
		e.foundFor(c.text, c.level, "%s", c.text)
	}
	return nil
}

// namespaceQueues finds the annotation by which a webhook of Volcano's gives a queue to a namespace's PodGroups.
func (e *examination) namespaceQueues(ctx context.Context) error {
	const annotation = scheduling.QueueNameAnnotationKey
	unlabelled := metav1.ListOptions{LabelSelector: "!" + gang.DefaultQueueLabel}
	return e.each(ctx, collectionOf(plan.Namespaces.Resource), unlabelled, func(namespace *unstructured.Unstructured) {
		if queue := namespace.GetAnnotations()[annotation]; queue != "" {
			const format = "the namespace %s has the annotation %s; for Muster, give it the label %s with the value %q"
			e.found(Warning, format, namespace.GetName(), annotation, gang.DefaultQueueLabel, queue)
		}
	})
}

// flagValues returns each value that a pod's containers give a flag. The flag may be within a shell's command line.
func flagValues(pod *corev1.PodSpec, flag string) (values []string) {
	for _, container := range pod.Containers {
		words := strings.Fields(strings.Join(slices.Concat(container.Command, container.Args), " "))
		for i, word := range words {
			if value, is := strings.CutPrefix(word, flag+"="); is {
				values = append(values, value)
			} else if word == flag && i+1 < len(words) {
				values = append(values, words[i+1])
			}
		}
	}
	return values
}

// sourceOf follows a file in a pod back to its ConfigMap, and leaves the namespace to the caller.
func sourceOf(pod *corev1.PodSpec, file string) (s source, found bool) {
	for _, container := range pod.Containers {
		for _, mount := range container.VolumeMounts {
			rest, within := strings.CutPrefix(file+"/", path.Clean(mount.MountPath)+"/")
			at := slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
			if within && at >= 0 && pod.Volumes[at].ConfigMap != nil {
				volume := pod.Volumes[at].ConfigMap
				return source{name: volume.Name, key: keyAt(volume, path.Join(mount.SubPath, rest))}, true
			}
		}
	}
	return source{}, false
}

func keyAt(volume *corev1.ConfigMapVolumeSource, file string) string {
	for _, item := range volume.Items {
		if item.Path == file {
			return item.Key
		}
	}
	return file
}
