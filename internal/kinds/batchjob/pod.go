package batchjob

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/podspec"
)

const (
	indexKey      = batchv1.JobCompletionIndexAnnotation
	indexVariable = "JOB_COMPLETION_INDEX"

	maxPrefixLength = 58
	// Kubernetes generates names from this alphabet, which has no vowels and so spells no words.
	suffixAlphabet = "bcdfghjklmnpqrstvwxz2456789"
	suffixBase     = uint64(len(suffixAlphabet))
	suffixLength   = 5
	suffixCount    = suffixBase * suffixBase * suffixBase * suffixBase * suffixBase
	// The stride shares no factor with suffixCount, so it visits every suffix once.
	suffixStride = 8_868_113
)

// podKey returns the one name that an attempt's pod can have.
func podKey(job *batchv1.Job, n serial, index int) plan.Key {
	var prefix string
	if index == noIndex {
		prefix = truncate(job.Name+"-", maxPrefixLength)
	} else {
		tail := "-" + strconv.Itoa(index) + "-"
		prefix = strings.TrimRight(truncate(job.Name, maxPrefixLength-len(tail)), ".") + tail
	}
	return plan.Key{Namespace: job.Namespace, Name: prefix + suffix(job, n)}
}

func truncate(s string, length int) string { return s[:min(len(s), length)] }

// suffix looks random, differs between Jobs of one name, and never repeats within a Job.
func suffix(job *batchv1.Job, n serial) string {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(job.UID))
	lap := uint64(n) / suffixCount
	position := uint64(n) % suffixCount
	number := lap*suffixCount + (uint64(hash.Sum32())+position*suffixStride)%suffixCount
	var digits []byte
	for ; len(digits) < suffixLength || number > 0; number /= suffixBase {
		digits = append(digits, suffixAlphabet[number%suffixBase])
	}
	return string(digits)
}

// serialOf returns the attempt for which the Job created a pod, if it did. The name is
// checked too, because a copy of a pod keeps its annotations.
func serialOf(job *batchv1.Job, pod *corev1.Pod) (serial, bool) {
	n, err := strconv.Atoi(pod.Annotations[tracking.AttemptAnnotation])
	valid := err == nil && n >= 0 && serial(n) < maxSerial
	return serial(n), valid && podKey(job, serial(n), indexOf(job, pod)).Name == pod.Name
}

func indexOf(job *batchv1.Job, pod *corev1.Pod) int {
	if !(spec{JobSpec: &job.Spec}).indexed() {
		return noIndex
	}
	index, err := strconv.ParseInt(pod.Annotations[indexKey], 10, 32)
	if err != nil || index < 0 {
		return noIndex
	}
	return int(index)
}

// failuresBefore reads what newPod wrote about the earlier failures of a pod's index.
func failuresBefore(pod *corev1.Pod) failures {
	counted, _ := strconv.Atoi(pod.Annotations[batchv1.JobIndexFailureCountAnnotation])
	ignored, _ := strconv.Atoi(pod.Annotations[batchv1.JobIndexIgnoredFailureCountAnnotation])
	return failures{counted: counted, ignored: ignored}
}

func newPod(job *batchv1.Job, n serial, index int, earlier failures) *corev1.Pod {
	template := job.Spec.Template.DeepCopy()
	key := podKey(job, n, index)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       key.Namespace,
			Name:            key.Name,
			Labels:          template.Labels,
			Annotations:     template.Annotations,
			Finalizers:      template.Finalizers,
			OwnerReferences: []metav1.OwnerReference{owner.Reference(job)},
		},
		Spec: template.Spec,
	}
	if !tracking.Held(pod) {
		pod.Finalizers = append(pod.Finalizers, tracking.Finalizer)
	}
	annotate(pod, tracking.AttemptAnnotation, int(n))
	if index != noIndex {
		assignIndex(pod, job.Name, index)
	}
	if job.Spec.BackoffLimitPerIndex != nil {
		annotate(pod, batchv1.JobIndexFailureCountAnnotation, earlier.counted)
		if earlier.ignored > 0 {
			annotate(pod, batchv1.JobIndexIgnoredFailureCountAnnotation, earlier.ignored)
		}
	}
	return pod
}

func annotate(pod *corev1.Pod, key string, value int) {
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, strconv.Itoa(value))
}

func assignIndex(pod *corev1.Pod, jobName string, index int) {
	annotate(pod, indexKey, index)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, indexKey, strconv.Itoa(index))
	pod.Spec.Hostname = fmt.Sprintf("%s-%d", jobName, index)
	variable := corev1.EnvVar{Name: indexVariable, ValueFrom: &corev1.EnvVarSource{
		FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.labels['" + indexKey + "']"},
	}}
	for _, container := range podspec.All(pod) {
		if !slices.ContainsFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == indexVariable }) {
			container.Env = append(container.Env, variable)
		}
	}
}
