package admission

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/devices"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

// provisioning has the gangs whose pods wait for a volume or a claim.
var provisioning = plan.Gangs.IndexBy(func(g *v1alpha1.Gang) []string {
	if gang.OnHold(g.Status) && g.Status.Reason == string(tracking.Provisioning) {
		return []string{all}
	}
	return nil
})

// seatedWithClaims has the gangs whose seats are of use only while their nodes have certain devices.
var seatedWithClaims = plan.Gangs.IndexBy(func(g *v1alpha1.Gang) []string {
	if g.Status.PlacedAt != nil && gang.ClaimsDevices(g) {
		return []string{all}
	}
	return nil
})

// deviceWatches wake a gang that is on hold, one whose devices may have gone, and one whose pod the scheduler has
// begun to hold.
func deviceWatches() []plan.Watch {
	onHold := func(view plan.View, _ plan.Object) []plan.Key { return provisioning.Keys(view, all) }
	seated := func(view plan.View, _ plan.Object) []plan.Key { return seatedWithClaims.Keys(view, all) }
	consumers := func(view plan.View, claim *resourceapi.ResourceClaim) (keys []plan.Key) {
		if !devices.AwaitsDevices(claim) {
			return nil
		}
		for _, consumer := range claim.Status.ReservedFor {
			if pod := plan.Pods.Get(view, plan.Key{Namespace: claim.Namespace, Name: consumer.Name}); pod != nil {
				keys = append(keys, gangsOf(view, pod)...)
			}
		}
		return keys
	}
	return append(
		devices.Watches(onHold),
		plan.Gangs.Watch(nil, provisioning, seatedWithClaims),
		plan.ResourceClaims.Watch(consumers),
		plan.Watch{Resource: plan.ResourceSlices.Resource, Concerns: seated},
		plan.Watch{Resource: plan.DeviceClasses.Resource, Concerns: seated},
		plan.Watch{Resource: plan.ResourceClaimTemplates.Resource, Concerns: seated},
	)
}

// deviceCatalog needs a view that has all the resources of devices.
func (p *gangPass) deviceCatalog() *devices.Catalog {
	if p.devices == nil {
		p.devices = devices.NewCatalog(p.View)
	}
	return p.devices
}

// claimsOf returns nil for a pod without claims.
func (p *gangPass) claimsOf(pod *corev1.Pod) *devices.Wants {
	return p.deviceCatalog().WantsOf(pod, nil)
}

// holdForRequests keeps a seat that may stand for the devices of a class, while those cannot be seen.
func (p *gangPass) holdForRequests(s starter) tracking.Blocker {
	node := plan.Nodes.Get(p.View, plan.Key{Name: s.node()})
	if node == nil || devices.Unlisted(p.View) == "" {
		return tracking.Blocker{}
	}
	if obstacle := fit.New(p.View, []*fit.Node{fit.NewNode(node)}).UnlistedFor(fit.ShapeOf(s.pod)); obstacle != "" {
		return tracking.Blocker{Reason: tracking.Provisioning, Message: "pod " + s.pod.Name + " " + obstacle}
	}
	return tracking.Blocker{}
}

// holdForClaims waits until all claims are made. A quota may refuse some, and the gang would then start in part.
func (p *gangPass) holdForClaims(pod *corev1.Pod) tracking.Blocker {
	if len(pod.Spec.ResourceClaims) == 0 {
		return tracking.Blocker{}
	}
	if obstacle := devices.Unlisted(p.View); obstacle != "" {
		return tracking.Blocker{Reason: tracking.Provisioning, Message: "pod " + pod.Name + " " + obstacle}
	}
	switch wants := p.claimsOf(pod); {
	case wants == nil:
		return tracking.Blocker{}
	case wants.Obstacle != "":
		return tracking.Blocker{Reason: tracking.Provisioning, Message: "pod " + pod.Name + " " + wants.Obstacle}
	case wants.Unmade != "":
		// It names no pod, or each claim that is made would cost a write.
		message := "waits for the ResourceClaims of its pods to be made from the template " + wants.Unmade
		return tracking.Blocker{Reason: tracking.Provisioning, Message: message}
	default:
		return tracking.Blocker{}
	}
}

// awaitedDevices returns a claim of a pinned pod whose devices a driver has to make ready first, or "".
func (p *gangPass) awaitedDevices(pod *corev1.Pod) string {
	if !devices.InUse(p.View) {
		return ""
	}
	wants := p.claimsOf(pod)
	if wants == nil {
		return ""
	}
	isThisPod := func(consumer resourceapi.ResourceClaimConsumerReference) bool { return consumer.UID == pod.UID }
	for _, claim := range wants.Allocated() {
		if devices.AwaitsDevices(claim.ResourceClaim) && slices.ContainsFunc(claim.Status.ReservedFor, isThisPod) {
			return claim.Name
		}
	}
	return ""
}
