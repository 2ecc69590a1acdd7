package admission

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/test/view"
)

// partialView lacks one resource.
type partialView struct {
	plan.View
	unlisted *plan.Resource
}

func (v partialView) Listed(resource *plan.Resource) bool { return resource != v.unlisted }

func TestARequestThatAClassMayServeWaitsForAnUnlistedResource(t *testing.T) {
	const backed, plugin, other = "example.com/gpu", "example.com/nic", "example.com/other"
	classes := plan.DeviceClasses.Resource
	claims := plan.ResourceClaims.Resource
	for name, c := range map[string]struct {
		unlisted  *plan.Resource
		requested corev1.ResourceName
		waits     bool
	}{
		"a class serves it":       {unlisted: claims, requested: backed, waits: true},
		"the classes are unknown": {unlisted: classes, requested: other, waits: true},
		"no class serves it":      {unlisted: claims, requested: other},
		"the node lists it":       {unlisted: classes, requested: plugin},
		"all are listed":          {requested: backed},
	} {
		t.Run(name, func(t *testing.T) {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}}
			node.Status.Allocatable = fit.Amounts{plugin: 1}.List()
			class := &resourceapi.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: "gpu"}}
			class.Spec.ExtendedResourceName = new(backed)
			whole := view.Of(t, GangController{}.Watches(), view.Objects{classes: {class}, plan.Nodes.Resource: {node}})
			partial := partialView{View: whole, unlisted: c.unlisted}
			requests := corev1.ResourceRequirements{Requests: fit.Amounts{c.requested: 1}.List()}
			pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: requests}}}}

			cluster := fit.New(partial, []*fit.Node{fit.NewNode(node)})
			obstacle := cluster.DeviceObstacle([]fit.Demand{{Shape: fit.ShapeOf(pod), Count: 1}})
			if strings.Contains(obstacle, "cannot list") != c.waits {
				t.Errorf("the obstacle is %q", obstacle)
			}

			pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "muster.dev/gang"}}
			set := &gang.Set{PodSet: &v1alpha1.PodSet{}, Needed: intset.Of(0), Seats: map[int]string{0: node.Name}}
			set.Pods = map[int][]*corev1.Pod{0: {pod}}
			p := &gangPass{Roster: gang.Parse(&v1alpha1.Gang{}), Snapshot: plan.Snapshot{View: partial}}
			p.withoutHeld([]*gang.Set{set})
			if strings.Contains(p.hold.Message, "cannot list") != c.waits || p.stageHeld != c.waits {
				t.Errorf("the hold is %q", p.hold.Message)
			}
		})
	}
}
