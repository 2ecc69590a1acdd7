package script

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
)

// createGroup is "group name MINIMUM [cpu=N] [queue=NAME] [class=NAME] [owner=T] [{fields}]".
func (s *Stage) createGroup(ctx context.Context, line Line) error {
	values, err := line.settings(2, "cpu", "queue", "class", "owner")
	if err != nil {
		return err
	}
	group := &scheduling.PodGroup{Spec: scheduling.PodGroupSpec{
		MinMember:         int32(line.Number(1, 1)),
		Queue:             cmp.Or(values["queue"], scheduling.DefaultQueue),
		PriorityClassName: values["class"],
	}}
	if cpus, err := strconv.Atoi(values["cpu"]); err == nil {
		group.Spec.MinResources = new(CPUs(cpus))
	}
	return s.createOwned(ctx, plan.PodGroups.Resource, group, values["owner"], line)
}

// CPUs is a list with only that resource.
func CPUs(n int) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: *resource.NewQuantity(int64(n), resource.DecimalSI)}
}

// VolcanoPod is a pod as an operator sends it. Without a group, it gets an implicit one.
func VolcanoPod(group string, cpus int) *corev1.Pod {
	main := corev1.Container{Name: "main", Image: "none", Resources: corev1.ResourceRequirements{Requests: CPUs(cpus)}}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{}, Annotations: map[string]string{}},
		Spec: corev1.PodSpec{
			SchedulerName: "volcano",
			RestartPolicy: corev1.RestartPolicyNever,
			Containers:    []corev1.Container{main},
		},
	}
	if group != "" {
		pod.Annotations[scheduling.KubeGroupNameAnnotationKey] = group
	}
	return pod
}

// createGuest is "guest name [group=NAME] [task=NAME] [part=VALUE] [rank=N] [near=HOW] [cpu=N] [owner=T] [{fields}]".
func (s *Stage) createGuest(ctx context.Context, line Line) error {
	values, err := line.settings(1, "group", "task", "part", "rank", "near", "cpu", "owner")
	if err != nil {
		return err
	}
	cpus, err := strconv.Atoi(cmp.Or(values["cpu"], "1"))
	if err != nil {
		return fmt.Errorf("%w: %w", ErrBadLine, err)
	}
	pod := VolcanoPod(values["group"], cpus)
	if task := values["task"]; task != "" {
		pod.Annotations[volcano.TaskSpecKey] = task
	}
	if rank := values["rank"]; rank != "" {
		pod.Labels["training.kubeflow.org/replica-index"] = rank
	}
	if err := yaml.Unmarshal([]byte(Near(values["near"])), &pod.Annotations); err != nil {
		return fmt.Errorf("%w: %w", ErrBadLine, err)
	}
	if part := values["part"]; part != "" {
		pod.Labels["part"] = part
	}
	return s.createOwned(ctx, plan.Pods.Resource, pod, values["owner"], line)
}

// createOwned merges a line's fields into an object, and creates it under the line's name. The owner may be "".
func (s *Stage) createOwned(ctx context.Context, r *plan.Resource, obj plan.Object, owner string, line Line) error {
	if owner != "" {
		references, err := s.referTo(owner)
		if err != nil {
			return err
		}
		obj.SetOwnerReferences(references)
	}
	data, err := json.Marshal(obj)
	if err != nil {
		return err
	}
	data, err = mergeYAML(data, cmp.Or(line.Body, "{}"))
	if err != nil {
		return err
	}
	return s.createFromJSON(ctx, r, line.Word(0), data)
}

func (s *Stage) referTo(controller string) ([]metav1.OwnerReference, error) {
	found, err := s.find(controller)
	if err != nil {
		return nil, err
	}
	return []metav1.OwnerReference{*metav1.NewControllerRef(found.Object, found.Resource.GroupVersionKind)}, nil
}

// adopt is "adopt target OWNER".
func (s *Stage) adopt(ctx context.Context, line Line) error {
	references, err := s.referTo(line.Word(1))
	if err != nil {
		return err
	}
	body, err := json.Marshal(plan.Fields{"metadata": plan.Fields{"ownerReferences": references}})
	if err != nil {
		return err
	}
	line.Body = string(body)
	return s.patch(ctx, line)
}

// jobOf returns the name under which lines find a pod, or "". For a pod that asked for Volcano, that is its group's
// name, or else what its implicit group is named after.
func jobOf(pod *corev1.Pod) string {
	var owner string
	if reference := metav1.GetControllerOfNoCopy(pod); reference != nil {
		owner = reference.Name
	}
	if pod.Annotations["muster.dev/scheduler-name"] == "" {
		return owner
	}
	return cmp.Or(pod.Annotations[scheduling.KubeGroupNameAnnotationKey], owner, pod.Name)
}

// groupOf returns the PodGroup of a name, or else the implicit one of the object of that name, or nil.
func (s *Stage) groupOf(name string) *scheduling.PodGroup {
	for _, group := range All(s, plan.PodGroups) {
		owner := metav1.GetControllerOfNoCopy(group)
		implicit := owner != nil && strings.HasSuffix(group.Name, "-"+string(owner.UID))
		if group.Name == name || (implicit && owner.Name == name) {
			return group
		}
	}
	return nil
}

func (f Facts) describeGroup(group *scheduling.PodGroup) {
	f["state"] = string(group.Status.Phase)
	f["queue"] = group.Spec.Queue
	f["reason"] = ""
	f["message"] = ""
	for _, c := range group.Status.Conditions {
		if c.Type == scheduling.PodGroupUnschedulableType && c.Status == corev1.ConditionTrue {
			f["reason"] = c.Reason
			f["message"] = c.Message
		}
	}
	f.set("min", group.Spec.MinMember)
	f.set("running", group.Status.Running)
	f.set("succeeded", group.Status.Succeeded)
	f.set("failed", group.Status.Failed)
}
