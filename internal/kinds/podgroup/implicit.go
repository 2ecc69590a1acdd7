package podgroup

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

// implicitLabel is on the groups that Muster makes for pods which name none.
const implicitLabel = "muster.dev/implicit"

// controllers are those whose annotation gives the minimum of their pods' implicit group.
var controllers = []*plan.Resource{
	plan.ReplicaSets.Resource,
	plan.StatefulSets.Resource,
	plan.DaemonSets.Resource,
	plan.Jobs.Resource,
}

func isImplicit(group *scheduling.PodGroup) bool { return group.Labels[implicitLabel] == "true" }

func controllerWatches() (watches []plan.Watch) {
	ownGroup := func(view plan.View, controller plan.Object) []plan.Key {
		key := gang.ImplicitGroup(controller.GetNamespace(), controller.GetUID())
		if plan.PodGroups.Get(view, key) == nil {
			return nil
		}
		return []plan.Key{key}
	}
	sameMinimum := func(before, after plan.Object) bool { return statedMinimum(before) == statedMinimum(after) }
	for _, resource := range controllers {
		watches = append(watches, plan.Watch{Resource: resource, Concerns: ownGroup, Ignores: sameMinimum})
	}
	return watches
}

// createImplicit makes the group at a key if that is the implicit one of a gated pod. Any other is awaited.
func createImplicit(s plan.Snapshot) (p plan.Plan) {
	pods := guests.Derived(s.View, s.Key.String())
	i := slices.IndexFunc(pods, func(pod *guest) bool { return pod.waits() && gang.ImplicitGroupOf(pod.Pod) == s.Key })
	if i < 0 {
		return p
	}
	pod := pods[i].Pod
	group := newImplicit(pod)
	var events []plan.Event
	if ref, known := controllerOf(group); known {
		controller := s.View.Get(ref)
		if controller == nil {
			// The pod may have overtaken its controller. This read then fails, and brings that into the view.
			p.Then(ref.Resource.ConfirmAbsent(ref.Key))
		} else {
			group.Spec.MinMember, events = minimumOn(controller)
		}
	}
	create := plan.PodGroups.Create(group).Announcing(events...)
	p.Then(create.OrWarn(pod, string(tracking.FailedCreate), "Cannot create the pod's PodGroup"))
	return p
}

func newImplicit(pod *corev1.Pod) *scheduling.PodGroup {
	ref := metav1.GetControllerOf(pod)
	if ref == nil {
		ref = metav1.NewControllerRef(pod, plan.Pods.GroupVersionKind)
	}
	// To block the deletion of an owner takes a right on its kind, which may be any.
	ref.BlockOwnerDeletion = nil
	return &scheduling.PodGroup{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       pod.Namespace,
			Name:            gang.ImplicitGroupOf(pod).Name,
			Labels:          map[string]string{implicitLabel: "true"},
			Annotations:     map[string]string{scheduling.QueueNameAnnotationKey: statedQueue(pod)},
			OwnerReferences: []metav1.OwnerReference{*ref},
		},
		Spec: scheduling.PodGroupSpec{
			MinMember:         1,
			Queue:             statedQueue(pod),
			PriorityClassName: pod.Spec.PriorityClassName,
		},
	}
}

// syncImplicit lets an implicit group follow the annotation of its controller.
func syncImplicit(view plan.View, group *scheduling.PodGroup) []plan.Effect {
	ref, known := controllerOf(group)
	if !isImplicit(group) || !known {
		return nil
	}
	controller := view.Get(ref)
	if controller == nil || controller.GetUID() != metav1.GetControllerOfNoCopy(group).UID {
		return nil
	}
	minimum, events := minimumOn(controller)
	if minimum == group.Spec.MinMember {
		return nil
	}
	changes := plan.Fields{"spec": plan.Fields{"minMember": minimum}}
	return []plan.Effect{plan.PodGroups.Patch(group, types.MergePatchType, changes).Announcing(events...)}
}

// followQueue moves an implicit group that has no room once its gated pods all name another queue than they did.
// A controller replaces its pods too fast for the group to be deleted in between.
func (p *pass) followQueue() {
	unchanged := func(pod *guest) bool { return statedQueue(pod) == statedQueue(p.group) }
	if !isImplicit(p.group) || p.placed() || len(p.waiting) == 0 || slices.ContainsFunc(p.waiting, unchanged) {
		return
	}
	queue := statedQueue(p.waiting[0])
	changes := plan.Fields{
		"metadata": plan.Fields{"annotations": plan.Fields{scheduling.QueueNameAnnotationKey: queue}},
		"spec":     plan.Fields{"queue": queue},
	}
	p.Act(plan.PodGroups.Patch(p.group, types.MergePatchType, changes))
}

func statedQueue(obj metav1.Object) string {
	return cmp.Or(obj.GetAnnotations()[scheduling.QueueNameAnnotationKey], scheduling.DefaultQueue)
}

func controllerOf(group *scheduling.PodGroup) (ref plan.Ref, known bool) {
	controller := metav1.GetControllerOfNoCopy(group)
	i := slices.IndexFunc(controllers, func(resource *plan.Resource) bool { return resource.Owns(controller) })
	if i < 0 {
		return plan.Ref{}, false
	}
	return plan.Ref{Resource: controllers[i], Key: plan.Key{Namespace: group.Namespace, Name: controller.Name}}, true
}

func statedMinimum(controller plan.Object) string {
	return controller.GetAnnotations()[scheduling.VolcanoGroupMinMemberAnnotationKey]
}

// minimumOn takes 1 for a value that is no count, as Volcano does, and warns of it.
func minimumOn(controller plan.Object) (minimum int32, warnings []plan.Event) {
	text := statedMinimum(controller)
	if text == "" {
		return 1, nil
	}
	parsed, err := strconv.ParseInt(text, 10, 32)
	if err != nil || parsed < 0 {
		const format = "The annotation %s is %.40q, which is no count of pods; the minimum is 1"
		message := fmt.Sprintf(format, scheduling.VolcanoGroupMinMemberAnnotationKey, text)
		return 1, []plan.Event{plan.Warning(controller, string(tracking.InvalidSpec), message)}
	}
	return int32(parsed), nil
}
