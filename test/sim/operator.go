package sim

import (
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/test/script"
)

// manner is how one of the real operators treats its pods and their group.
type manner struct {
	// heedsPhase is set if it does nothing about pods while the group is Pending.
	heedsPhase bool
	// newNames is set if a replacement has a name of its own, and so need not wait until the old pod is gone.
	newNames bool
	// keepsFailed is set if a failed pod is never replaced.
	keepsFailed bool
	// driver is set if the leader makes the workers once it has a node, and if its loss ends the run.
	driver bool
	// led is set if the leader comes first and owns the rest, and if a worker's failure replaces them all.
	led bool
	// implicit is set if a ReplicaSet owns the pods, and nothing makes a group.
	implicit bool
	// These say what is done at the end.
	deletesGroup, deletesPods bool
}

var manners = map[string]manner{
	"training":   {heedsPhase: true, deletesGroup: true},
	"mpi":        {keepsFailed: true},
	"ray":        {newNames: true, deletesPods: true},
	"spark":      {driver: true, newNames: true, deletesGroup: true, deletesPods: true},
	"lws":        {led: true},
	"deployment": {implicit: true, newNames: true, deletesPods: true},
}

// workloadLabel has the UID of a pod's Workload.
const workloadLabel = "workload"

// operator looks at one Workload for one moment.
type operator struct {
	manner
	world    *World
	workload *script.Workload
	// group may be nil.
	group *scheduling.PodGroup
	pods  []*corev1.Pod
}

func (w *World) operatorChores(pods []*corev1.Pod) (chores []chore) {
	for _, workload := range script.All(w.stage, script.Workloads) {
		m, known := manners[workload.Spec.Manner]
		if !known || workload.DeletionTimestamp != nil {
			continue
		}
		o := operator{manner: m, world: w, workload: workload}
		o.group, _ = w.stage.Get(plan.PodGroups.Resource, workload.Name).(*scheduling.PodGroup)
		o.pods = slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool {
			return pod.Labels[workloadLabel] != string(workload.UID)
		})
		chores = append(chores, o.chores()...)
	}
	return chores
}

func (o operator) chores() []chore {
	leader := o.podAt(0)
	status := o.workload.Status
	switch {
	case status.Finished:
		return o.cleanUp()
	case o.driver && leader != nil && !status.Submitted:
		return o.noting(script.WorkloadStatus{Submitted: true})
	case o.heedsPhase && (o.group == nil || o.group.Status.Phase == "" || o.group.Status.Phase == "Pending"):
		return o.groupChores()
	case leader != nil && leader.Status.Phase == corev1.PodSucceeded,
		status.Submitted && (leader == nil || script.Ended(leader)):
		return o.noting(script.WorkloadStatus{Finished: true})
	default:
		return slices.Concat(o.groupChores(), o.removals(), o.additions())
	}
}

func indexOf(pod *corev1.Pod) int32 {
	index, _ := strconv.Atoi(pod.Annotations[volcano.TaskIndex])
	return int32(index)
}

// podAt returns the pod of an index that has not been deleted, or nil. The leader's index is 0.
func (o operator) podAt(index int32) *corev1.Pod {
	for _, pod := range o.pods {
		// A launcher's Job keeps the pods that have failed.
		retried := o.workload.Spec.Launcher && index == 0 && pod.Status.Phase == corev1.PodFailed
		if indexOf(pod) == index && pod.DeletionTimestamp == nil && !retried {
			return pod
		}
	}
	return nil
}

func (o operator) noting(status script.WorkloadStatus) []chore {
	target := script.Found{Ref: script.Workloads.Ref(o.workload), Object: o.workload}
	note := func(obj plan.Object) { obj.(*script.Workload).Status = status }
	return []chore{o.world.editing(target, engine.Status, note)}
}

func (o operator) creating(resource *plan.Resource, name string, build func() plan.Object) []chore {
	return o.world.creating(resource, plan.Key{Namespace: o.workload.Namespace, Name: name}, build)
}

// creating returns nothing while the name is taken, or a quota or the namespace refuses the object.
func (w *World) creating(resource *plan.Resource, key plan.Key, build func() plan.Object) []chore {
	if w.stage.Get(resource, key.Name) != nil {
		return nil
	}
	obj := build()
	obj.SetNamespace(key.Namespace)
	obj.SetName(key.Name)
	if _, err := w.server.As("operator").DryRun(w.ctx, resource.Ref(obj), obj); err != nil {
		return nil
	}
	return []chore{func(api engine.API) error {
		_, err := api.Create(w.ctx, resource.Ref(obj), obj)
		return err
	}}
}

func (o operator) groupChores() []chore {
	switch {
	case o.implicit:
		return o.creating(plan.ReplicaSets.Resource, o.workload.Name, o.newReplicaSet)
	case o.led && o.podAt(0) == nil:
		return nil
	case o.group == nil:
		return o.creating(plan.PodGroups.Resource, o.workload.Name, o.newGroup)
	default:
		return o.specifying(o.groupSpec())
	}
}

func (o operator) specifying(spec scheduling.PodGroupSpec) []chore {
	if o.group == nil || equality.Semantic.DeepEqual(o.group.Spec, spec) {
		return nil
	}
	target := script.Found{Ref: plan.PodGroups.Ref(o.group), Object: o.group}
	specify := func(obj plan.Object) { obj.(*scheduling.PodGroup).Spec = spec }
	return []chore{o.world.editing(target, engine.Whole, specify)}
}

func (o operator) removals() (chores []chore) {
	leader := o.podAt(0)
	for _, pod := range o.pods {
		failed := pod.Status.Phase == corev1.PodFailed && !o.keepsFailed
		switch {
		case pod.DeletionTimestamp != nil:
			continue
		case failed && o.led && leader != nil:
			return []chore{o.world.deleting(found(leader))}
		case failed || indexOf(pod) >= o.workload.Spec.Replicas:
			chores = append(chores, o.world.deleting(found(pod)))
		}
	}
	return chores
}

func (o operator) additions() (chores []chore) {
	for index := range o.workload.Spec.Replicas {
		if o.podAt(index) != nil || !o.mayAdd(index) {
			continue
		}
		if o.workload.Spec.Launcher && index == 0 {
			chores = append(chores, o.creating(plan.Jobs.Resource, o.workload.Name+"-launcher", o.newLauncher)...)
			continue
		}
		name := fmt.Sprint(o.workload.Name, "-p", index)
		if o.newNames {
			name += fmt.Sprint("-", len(o.world.stage.PodsOf(o.workload.Name)))
		}
		chores = append(chores, o.creating(plan.Pods.Resource, name, func() plan.Object { return o.newPod(index) })...)
	}
	return chores
}

func (o operator) mayAdd(index int32) bool {
	leader := o.podAt(0)
	switch {
	case o.implicit:
		return o.replicaSet() != nil
	case o.led:
		return index == 0 || (leader != nil && o.group != nil)
	case o.driver && index > 0:
		return leader != nil && leader.Spec.NodeName != ""
	default:
		return o.group != nil
	}
}

func (o operator) cleanUp() (chores []chore) {
	if o.deletesGroup && o.group != nil && o.group.DeletionTimestamp == nil {
		chores = append(chores, o.world.deleting(script.Found{Ref: plan.PodGroups.Ref(o.group), Object: o.group}))
	}
	if !o.deletesPods {
		return chores
	}
	if !o.deletesGroup {
		chores = o.specifying(scheduling.PodGroupSpec{Queue: o.groupSpec().Queue})
	}
	for _, pod := range o.pods {
		if pod.DeletionTimestamp == nil {
			chores = append(chores, o.world.deleting(found(pod)))
		}
	}
	return chores
}
