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
	"muster.dev/muster/internal/kinds/podspec"
	"muster.dev/muster/internal/kinds/volcanojob/plugins"
	"muster.dev/muster/internal/schedule/gang"
)

const (
	minAvailableKey   = "volcano.sh/jdb-min-available"
	maxUnavailableKey = "volcano.sh/jdb-max-unavailable"
)

// Volcano copies these from a job to its pods.
var (
	inheritedLabels      = []string{gang.PreemptableKey, "volcano.sh/cooldown-time"}
	inheritedAnnotations = slices.Concat(
		inheritedLabels,
		[]string{"volcano.sh/revocable-zone", minAvailableKey, maxUnavailableKey},
	)
)

// SamplePod returns the first pod of a task of a valid job that has its defaults.
func SamplePod(job *volcano.Job, t *volcano.TaskSpec) *corev1.Pod {
	p := &pass{job: job, plugins: plugins.Of(job)}
	return p.samplePod(t)
}

// samplePod ignores the ledger, so that a retry does not change the Gang that holds the sample.
func (p *pass) samplePod(t *volcano.TaskSpec) *corev1.Pod {
	first := &pass{job: p.job, plugins: p.plugins}
	return first.newPod(&slot{task: t})
}

func (p *pass) newPod(s *slot) *corev1.Pod {
	job := p.job
	template := s.task.Template.DeepCopy()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       job.Namespace,
			Name:            plugins.PodName(job, s.task, s.index),
			Labels:          template.Labels,
			Annotations:     template.Annotations,
			Finalizers:      []string{tracking.Finalizer},
			OwnerReferences: []metav1.OwnerReference{owner.Reference(job)},
		},
		Spec: template.Spec,
	}
	p.identify(pod, s)
	p.inheritMetadata(pod)
	spec := &pod.Spec
	spec.SchedulerName = cmp.Or(spec.SchedulerName, job.Spec.SchedulerName)
	spec.PriorityClassName = cmp.Or(spec.PriorityClassName, job.Spec.PriorityClassName)
	if spec.HostNetwork && spec.DNSPolicy == "" {
		spec.DNSPolicy = corev1.DNSClusterFirstWithHostNet
	}
	p.mountClaims(pod)
	p.plugins.Apply(pod, s.task, s.index)
	return pod
}

// identify sets the labels and annotations that say which job, slot and attempt a pod is for.
func (p *pass) identify(pod *corev1.Pod, s *slot) {
	job := p.job
	both := map[string]string{
		volcano.JobNameKey:   job.Name,
		volcano.TaskSpecKey:  s.task.Name,
		volcano.TaskIndex:    strconv.Itoa(s.index),
		volcano.QueueNameKey: job.Spec.Queue,
	}
	for key, value := range both {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, key, value)
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, value)
	}
	pod.Labels[volcano.JobNamespaceKey] = job.Namespace
	if s.task.PartitionPolicy != nil {
		pod.Labels[volcano.TaskPartitionID] = strconv.Itoa(s.index / partitionSize(s.task))
	}
	pod.Annotations[tracking.AttemptAnnotation] = strconv.Itoa(p.ledger.attempt(s.task.Name, s.index))
	pod.Annotations["scheduling.k8s.io/group-name"] = job.Name + "-" + string(job.UID)
	pod.Annotations[volcano.PodTemplateKey] = job.Name + "-" + s.task.Name
	pod.Annotations[volcano.JobVersion] = fmt.Sprint(p.ledger.Version)
	pod.Annotations[volcano.JobRetryCountKey] = fmt.Sprint(p.ledger.Retries)
	if s.task.TopologyPolicy != "" {
		pod.Annotations["volcano.sh/numa-topology-policy"] = string(s.task.TopologyPolicy)
	}
}

func (p *pass) inheritMetadata(pod *corev1.Pod) {
	for _, key := range inheritedAnnotations {
		overruled := key == maxUnavailableKey && pod.Annotations[minAvailableKey] != ""
		if value, has := p.job.Annotations[key]; has && !overruled {
			pod.Annotations[key] = value
		}
	}
	for _, key := range inheritedLabels {
		if value, has := p.job.Labels[key]; has {
			pod.Labels[key] = value
		}
	}
}

// mountClaims mounts the job's volumes. As in Volcano, a claim that is listed twice is mounted only the first time.
func (p *pass) mountClaims(pod *corev1.Pod) {
	mounted := map[string]bool{}
	for i, volume := range p.job.Spec.Volumes {
		claim := claimName(p.job, i)
		if mounted[claim] {
			continue
		}
		mounted[claim] = true
		source := corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
		}
		name := podspec.AddVolume(pod, fmt.Sprint("job-volume-", i), source)
		podspec.Ordinary(pod).Mount(corev1.VolumeMount{Name: name, MountPath: volume.MountPath})
	}
}
