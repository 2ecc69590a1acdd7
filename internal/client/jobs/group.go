package jobs

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/workload"
)

// PodGroups is how the commands show Volcano's PodGroups.
var PodGroups = kinds.All.ViewOf(plan.PodGroups.GroupVersionKind)

// RefuseGroup returns nil for a job. For a group it points to the kubectl command that can do the thing.
func (j Job) RefuseGroup(verb string) error {
	switch {
	case !j.Kind.IsGroup():
		return nil
	case workload.OwnerOf(j) == nil:
		return usageError("it is a PodGroup, whose pods Muster only schedules; turn to what makes them")
	default:
		const owned = "its pods are only scheduled by Muster, through the PodGroup %s; use 'kubectl %s %s'"
		return usageError(owned, j.GetName(), verb, j.Reference())
	}
}

// findGroups returns the groups that a reference names, by their owner or else by their own name.
func findGroups(ctx context.Context, client dynamic.Interface, namespace string, ref reference) ([]Job, error) {
	groups, err := list(ctx, client, Query{Namespace: namespace}, kinds.All.GroupViews())
	if err != nil {
		return nil, err
	}
	byOwner := slices.DeleteFunc(slices.Clone(groups), func(g Job) bool { return !ref.names(workload.OwnerOf(g)) })
	if len(byOwner) > 0 || ref.word != "" {
		return byOwner, nil
	}
	return slices.DeleteFunc(groups, func(g Job) bool { return g.GetName() != ref.name }), nil
}

// FindWithPods is Find, but also takes the name of a pod that asks for Volcano, of its controller, or of the group
// that it names. It then returns GroupOf that pod.
func FindWithPods(
	ctx context.Context,
	client dynamic.Interface,
	api *restapi.API,
	namespace, text string,
) (Job, error) {
	job, missing := Find(ctx, client, namespace, text)
	if _, is := errors.AsType[notFoundError](missing); !is {
		return job, missing
	}
	pods, err := restapi.List(ctx, api, plan.Pods, namespace)
	if err != nil {
		return Job{}, errors.Join(missing, err)
	}
	ref := parseReference(text)
	for _, pod := range pods {
		if ref.leadsTo(pod) {
			return GroupOf(ctx, client, pod)
		}
	}
	return Job{}, missing
}

func (r reference) leadsTo(pod *corev1.Pod) bool {
	group := PodGroups.Joins(pod)
	namesGroup := group == r.name && (r.word == "" || PodGroups.IsCalled(r.word))
	return group != "" && (namesGroup || r.names(asOwner(pod)) || r.names(workload.OwnerOf(pod)))
}

func asOwner(pod *corev1.Pod) *workload.Owner {
	return (*workload.Owner)(metav1.NewControllerRef(pod, plan.Pods.GroupVersionKind))
}

// GroupOf returns the PodGroup that a pod joins. If that does not exist, it returns a stand-in.
func GroupOf(ctx context.Context, client dynamic.Interface, pod *corev1.Pod) (Job, error) {
	query := Query{Namespace: pod.Namespace, Name: PodGroups.Joins(pod), Kind: PodGroups}
	found, err := list(ctx, client, query, []*workload.Kind{PodGroups})
	if err != nil {
		return Job{}, err
	}
	if len(found) > 0 {
		return found[0], nil
	}
	return StandInFor(pod), nil
}

// StandInFor is for a pod whose group does not exist. It has the pod's UID, since a group that cannot be created is
// reported in an event about the pod.
func StandInFor(pod *corev1.Pod) Job {
	owner := workload.OwnerOf(pod)
	if owner == nil {
		owner = asOwner(pod)
	}
	obj := &unstructured.Unstructured{}
	obj.SetNamespace(pod.Namespace)
	obj.SetName(PodGroups.Joins(pod))
	obj.SetUID(pod.UID)
	obj.SetCreationTimestamp(pod.CreationTimestamp)
	obj.SetOwnerReferences([]metav1.OwnerReference{metav1.OwnerReference(*owner)})
	standIn := Of(PodGroups, obj)
	standIn.StandIn = true
	standIn.State = workload.State{Phase: string(pod.Status.Phase), Uncounted: true}
	switch pod.Status.Phase {
	case corev1.PodRunning:
		standIn.State.Active = 1
	case corev1.PodSucceeded, corev1.PodFailed:
		standIn.State.Rest = workload.Ended
	}
	return standIn
}
