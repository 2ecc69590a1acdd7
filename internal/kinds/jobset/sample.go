package jobset

import (
	"cmp"
	"maps"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	"sigs.k8s.io/jobset/pkg/constants"

	"muster.dev/muster/internal/kinds/workload"
)

// sampleJob stands for the Jobs of an entry, which may not exist yet. It has the labels that they all share, and the
// defaults of JobSet's webhook. JobSet makes the set's claims just before its Jobs, and until then they count as
// empty folders.
func sampleJob(set *jobset.JobSet, e entry, claimsExist bool) *batchv1.Job {
	name := workload.NameOrSample(set)
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   set.Namespace,
			Name:        jobName(name, e, 0),
			UID:         set.UID,
			Labels:      maps.Clone(e.Template.Labels),
			Annotations: e.Template.Annotations,
		},
		Spec: *e.Template.Spec.DeepCopy(),
	}
	job.Spec.CompletionMode = cmp.Or(job.Spec.CompletionMode, new(batchv1.IndexedCompletion))
	template := &job.Spec.Template
	template.Spec.RestartPolicy = cmp.Or(template.Spec.RestartPolicy, corev1.RestartPolicyOnFailure)
	for key, value := range map[string]string{
		jobset.JobSetNameKey:        name,
		jobset.JobSetUIDKey:         string(set.UID),
		jobset.ReplicatedJobNameKey: e.Name,
		jobset.GroupNameKey:         e.GroupName,
		constants.RestartsKey:       attemptOf(set),
		// Each Job has a value of its own. Pods with exclusive topology keep out all that have another than theirs.
		jobset.JobKey: "sample",
	} {
		metav1.SetMetaDataLabel(&template.ObjectMeta, key, value)
		// JobSet's webhook knows its pods by the annotations, and adds a label that exclusive topology selects.
		metav1.SetMetaDataAnnotation(&template.ObjectMeta, key, value)
	}
	if network := ptr.Deref(set.Spec.Network, jobset.Network{}); ptr.Deref(network.EnableDNSHostnames, true) {
		template.Spec.Subdomain = cmp.Or(network.Subdomain, name)
	}
	for _, policy := range set.Spec.VolumeClaimPolicies {
		for _, claim := range policy.Templates {
			addVolume(&template.Spec, claim.Name, claim.Name+"-"+name, claimsExist)
		}
	}
	return job
}

// addVolume adds nothing to a pod that does not mount the volume.
func addVolume(spec *corev1.PodSpec, name, claim string, claimExists bool) {
	mounts := func(c corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == name })
	}
	if !slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), mounts) {
		return
	}
	volume := corev1.Volume{Name: name}
	if claimExists {
		volume.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}
	} else {
		volume.EmptyDir = &corev1.EmptyDirVolumeSource{}
	}
	spec.Volumes = append(spec.Volumes, volume)
}
