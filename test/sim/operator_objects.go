package sim

import (
	"cmp"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/test/script"
)

func ownedBy(resource *plan.Resource, owner plan.Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, resource.GroupVersionKind)}
}

func (o operator) ownedByWorkload() metav1.ObjectMeta {
	return metav1.ObjectMeta{OwnerReferences: ownedBy(script.Workloads.Resource, o.workload)}
}

func (o operator) minMember() int32 {
	spec := o.workload.Spec
	return min(spec.Replicas, cmp.Or(spec.MinMember, spec.Replicas))
}

func (o operator) leaderCPU() int32 { return cmp.Or(o.workload.Spec.LeaderCPU, 1) }

func (o operator) groupSpec() scheduling.PodGroupSpec {
	wanted := o.workload.Spec
	spec := scheduling.PodGroupSpec{
		MinMember:         o.minMember(),
		Queue:             cmp.Or(wanted.Queue, scheduling.DefaultQueue),
		PriorityClassName: wanted.Class,
	}
	if !wanted.NoSums {
		spec.MinResources = new(script.CPUs(int(o.leaderCPU() + spec.MinMember - 1)))
	}
	if wanted.SubGroupSize == 0 {
		spec.NetworkTopology = wanted.NetworkTopology
	}
	if o.driver {
		spec.MinMember = 1
		return spec
	}
	if wanted.MinWorkers > 0 {
		spec.MinTaskMember = map[string]int32{"m": 1, "w": wanted.MinWorkers}
	}
	if wanted.SubGroupSize > 0 {
		spec.SubGroupPolicy = []scheduling.SubGroupPolicySpec{{
			Name:           "parts",
			LabelSelector:  &metav1.LabelSelector{MatchLabels: map[string]string{"task": "w"}},
			MatchLabelKeys: []string{"part"},
			SubGroupSize:   &wanted.SubGroupSize,
			MinSubGroups:   &wanted.MinSubGroups,

			NetworkTopology: wanted.NetworkTopology,
		}}
	}
	return spec
}

func (o operator) newGroup() plan.Object {
	group := &scheduling.PodGroup{ObjectMeta: o.ownedByWorkload(), Spec: o.groupSpec()}
	if o.led {
		group.OwnerReferences = ownedBy(plan.Pods.Resource, o.podAt(0))
	}
	return group
}

func (o operator) newReplicaSet() plan.Object {
	set := plan.ReplicaSets.New()
	set.SetOwnerReferences(o.ownedByWorkload().OwnerReferences)
	set.SetAnnotations(map[string]string{scheduling.VolcanoGroupMinMemberAnnotationKey: fmt.Sprint(o.minMember())})
	return set
}

// replicaSet returns nil if there is none, or if it is being deleted.
func (o operator) replicaSet() plan.Object {
	set := o.world.stage.Get(plan.ReplicaSets.Resource, o.workload.Name)
	if set == nil || set.GetDeletionTimestamp() != nil {
		return nil
	}
	return set
}

func (o operator) newPod(index int32) *corev1.Pod {
	spec := o.workload.Spec
	task := "w"
	cpus := int32(1)
	if index == 0 {
		task = "m"
		cpus = o.leaderCPU()
	}
	pod := script.VolcanoPod(o.workload.Name, int(cpus))
	pod.OwnerReferences = o.ownedByWorkload().OwnerReferences
	pod.Labels[workloadLabel] = string(o.workload.UID)
	pod.Labels["task"] = task
	pod.Annotations[volcano.TaskSpecKey] = task
	pod.Annotations[volcano.TaskIndex] = fmt.Sprint(index)
	if spec.SubGroupSize > 0 && index > 0 {
		pod.Labels["part"] = fmt.Sprint((index - 1) / spec.SubGroupSize)
	}
	if spec.Devices != "" && index > 0 {
		pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "own", ResourceClaimTemplateName: &spec.Devices}}
	}
	if (o.driver || o.led) && index > 0 {
		pod.OwnerReferences = ownedBy(plan.Pods.Resource, o.podAt(0))
	}
	if o.implicit {
		delete(pod.Annotations, scheduling.KubeGroupNameAnnotationKey)
		pod.Annotations[scheduling.QueueNameAnnotationKey] = o.groupSpec().Queue
		pod.Spec.PriorityClassName = spec.Class
		pod.OwnerReferences = ownedBy(plan.ReplicaSets.Resource, o.replicaSet())
	}
	return pod
}

func (o operator) newLauncher() plan.Object {
	pod := o.newPod(0)
	pod.OwnerReferences = nil
	return &batchv1.Job{ObjectMeta: o.ownedByWorkload(), Spec: batchv1.JobSpec{
		ManagedBy:            &o.world.stage.ManagedBy,
		PodReplacementPolicy: new(batchv1.Failed),
		Template:             corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec},
	}}
}
