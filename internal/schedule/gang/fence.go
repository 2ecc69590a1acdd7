package gang

import (
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

const (
	fenceAnnotation = "muster.dev/fence"
	// leaderAnnotation names the leader that knows of every write which may still land on a Gang.
	leaderAnnotation = "muster.dev/leader"
)

// Fence changes nothing but an object's version. Every conditional write that is still on its way then conflicts.
func Fence(resource *plan.Resource, obj plan.Object) plan.Effect {
	return annotate(resource, obj, plan.Fields{fenceAnnotation: obj.GetResourceVersion()})
}

// Stamp is a fence that also claims a Gang for a leader.
func Stamp(g *v1alpha1.Gang, leader string) plan.Effect {
	return annotate(plan.Gangs.Resource, g, plan.Fields{fenceAnnotation: g.ResourceVersion, leaderAnnotation: leader})
}

// Stamped reports whether a leader has made or stamped a Gang.
func Stamped(g *v1alpha1.Gang, leader string) bool { return g.Annotations[leaderAnnotation] == leader }

func annotate(resource *plan.Resource, obj plan.Object, annotations plan.Fields) plan.Effect {
	return resource.Patch(obj, types.MergePatchType, plan.Fields{"metadata": plan.Fields{"annotations": annotations}}).
		IfUnchanged(obj)
}
