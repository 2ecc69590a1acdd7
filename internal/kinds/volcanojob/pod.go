package volcanojob

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/volcanojob/plugins"
)

// templatePod has all that decides where a pod fits.
func (p *pass) templatePod(t *volcano.TaskSpec, index int) *corev1.Pod {
	job := p.job
	template := t.Template.DeepCopy()
	pod := &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace:   job.Namespace,
		Name:        plugins.PodName(job, t, index),
		Labels:      template.Labels,
		Annotations: template.Annotations,
	}}
	for key, value := range map[string]string{
		volcano.JobNameKey: job.Name, volcano.TaskSpecKey: t.Name, volcano.TaskIndex: strconv.Itoa(index), volcano.QueueNameKey: job.Spec.Queue,
	} {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, key, value)
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, value)
	}
	pod.Labels[volcano.JobNamespaceKey] = job.Namespace
	if t.PartitionPolicy != nil {
		pod.Labels[volcano.TaskPartitionID] = strconv.Itoa(index / partitionSize(t))
	}
	spec := &pod.Spec
	spec.SchedulerName = cmp.Or(spec.SchedulerName, job.Spec.SchedulerName)
	spec.PriorityClassName = cmp.Or(spec.PriorityClassName, job.Spec.PriorityClassName)
	if spec.HostNetwork && spec.DNSPolicy == "" {
		spec.DNSPolicy = corev1.DNSClusterFirstWithHostNet
	}
	p.mountClaims(spec)
	p.plugins.DeclarePorts(pod, t)
	return pod
}

func (p *pass) mountClaims(spec *corev1.PodSpec) {
	var mounted []string
	for i, volume := range p.job.Spec.Volumes {
		claim := claimName(p.job, i)
		name := fmt.Sprint("job-volume-", i)
		if slices.Contains(mounted, claim) {
			continue
		}
		mounted = append(mounted, claim)
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
		}})
		for c := range spec.Containers {
			spec.Containers[c].VolumeMounts = append(
				spec.Containers[c].VolumeMounts,
				corev1.VolumeMount{Name: name, MountPath: volume.MountPath},
			)
		}
	}
}

func (p *pass) newPod(s *slot) *corev1.Pod {
	job := p.job
	pod := p.templatePod(s.task, s.index)
	pod.Finalizers = []string{tracking.Finalizer}
	pod.OwnerReferences = []metav1.OwnerReference{owner.Reference(job)}
	notes := pod.Annotations
	notes[tracking.AttemptAnnotation] = strconv.Itoa(p.ledger.attempt(s.task.Name, s.index))
	notes["scheduling.k8s.io/group-name"] = job.Name + "-" + string(job.UID)
	notes[volcano.PodTemplateKey] = job.Name + "-" + s.task.Name
	notes[volcano.JobVersion] = fmt.Sprint(p.ledger.Version)
	notes[volcano.JobRetryCountKey] = fmt.Sprint(p.ledger.Retries)
	if s.task.TopologyPolicy != "" {
		notes["volcano.sh/numa-topology-policy"] = string(s.task.TopologyPolicy)
	}
	for _, key := range inheritedAnnotations {
		if value, has := job.Annotations[key]; has && (key != maxUnavailable || notes[minAvailable] == "") {
			notes[key] = value
		}
	}
	for _, key := range inheritedLabels {
		if value, has := job.Labels[key]; has {
			pod.Labels[key] = value
		}
	}
	p.plugins.Apply(pod, s.task, s.index)
	return pod
}

const minAvailable, maxUnavailable = "volcano.sh/jdb-min-available", "volcano.sh/jdb-max-unavailable"

var (
	inheritedLabels      = []string{"volcano.sh/preemptable", "volcano.sh/cooldown-time"}
	inheritedAnnotations = slices.Concat(
		inheritedLabels,
		[]string{"volcano.sh/revocable-zone", minAvailable, maxUnavailable},
	)
)

// SamplePod returns the first pod of a task of a valid job that has its defaults.
func SamplePod(job *volcano.Job, t *volcano.TaskSpec) *corev1.Pod {
	return (&pass{job: job, plugins: plugins.Of(job)}).newPod(&slot{task: t})
}
