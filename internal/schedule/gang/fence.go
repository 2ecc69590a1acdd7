package gang

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

const (
	fenceAnnotation = "muster.dev/fence"
	// fencedForAnnotation names the version of its Gang that a pod's latest fence followed.
	fencedForAnnotation = "muster.dev/fenced-for"
	// leaderAnnotation names the leader that knows of every write which may still land on a Gang.
	leaderAnnotation = "muster.dev/leader"
)

// Fence changes nothing but an object's version. Every conditional write that is still on its way then conflicts.
func Fence(resource *plan.Resource, obj plan.Object) plan.Effect {
	return annotate(resource, obj, plan.Fields{fenceAnnotation: obj.GetResourceVersion()}).AsFence()
}

// FencePod rules out the pins that were decided before a Gang reached its version. Once is enough for each version,
// so a write of the Gang that is refused again and again costs no further write of the pod.
func FencePod(pod *corev1.Pod, g *v1alpha1.Gang) []plan.Effect {
	if pod.Annotations[fencedForAnnotation] == g.ResourceVersion {
		return nil
	}
	annotations := plan.Fields{fenceAnnotation: pod.ResourceVersion, fencedForAnnotation: g.ResourceVersion}
	return []plan.Effect{annotate(plan.Pods.Resource, pod, annotations).AsFence()}
}

// Stamp is a fence that also claims a Gang for a leader.
func Stamp(g *v1alpha1.Gang, leader string) plan.Effect {
	annotations := plan.Fields{fenceAnnotation: g.ResourceVersion, leaderAnnotation: leader}
	return annotate(plan.Gangs.Resource, g, annotations).AsFence()
}

// StampStatus is a Stamp for a Gang of which only the status may be written.
func StampStatus(g *v1alpha1.Gang, leader string) plan.Effect {
	changes := plan.Fields{"status": plan.Fields{"stamp": leader + "/" + g.ResourceVersion}}
	return plan.Gangs.PatchStatus(g, types.MergePatchType, changes).IfUnchanged(g).AsFence()
}

// Touch is a fence for a Gang that is no longer to be evicted. It writes the status, as the eviction would have.
// It is not marked as a fence, since no placement of that Gang is in doubt if it fails.
func Touch(g *v1alpha1.Gang, leader string) plan.Effect {
	effect := StampStatus(g, leader)
	effect.IsFence = false
	return effect
}

// Stamped reports whether a leader has made or stamped a Gang.
func Stamped(g *v1alpha1.Gang, leader string) bool {
	inStatus, _, _ := strings.Cut(g.Status.Stamp, "/")
	return g.Annotations[leaderAnnotation] == leader || inStatus == leader
}

func annotate(resource *plan.Resource, obj plan.Object, annotations plan.Fields) plan.Effect {
	changes := plan.Fields{"metadata": plan.Fields{"annotations": annotations}}
	return resource.Patch(obj, types.MergePatchType, changes).IfUnchanged(obj)
}

// OnlyFenced reports whether a fence is all that has changed an object. A reconciler whose next write is refused
// must not be woken by its own fence, or it would try again at once.
func OnlyFenced(before, after plan.Object) bool {
	// A fence names the version that it follows.
	if after.GetAnnotations()[fenceAnnotation] != before.GetResourceVersion() {
		return false
	}
	unfenced := after.DeepCopyObject().(plan.Object)
	unfenced.SetAnnotations(before.GetAnnotations())
	unfenced.SetResourceVersion(before.GetResourceVersion())
	unfenced.GetObjectKind().SetGroupVersionKind(before.GetObjectKind().GroupVersionKind())
	return equality.Semantic.DeepEqual(before, unfenced)
}
