package sim

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/test/script"
)

// claimChores make the claims of pods, even of gated ones, and take the devices back once the pods have ended.
func (w *World) claimChores(pods []*corev1.Pod) (chores []chore) {
	if w.held["claim-controller"] {
		return nil
	}
	for _, pod := range pods {
		for _, entry := range pod.Spec.ResourceClaims {
			if entry.ResourceClaimTemplateName == nil || !script.Active(pod) || w.claimFor(pod, entry) != nil {
				continue
			}
			found := w.stage.Get(plan.ResourceClaimTemplates.Resource, *entry.ResourceClaimTemplateName)
			if found != nil && found.GetNamespace() == pod.Namespace && w.takesObjects(pod.Namespace) {
				claim := claimOf(pod, entry.Name, found.(*resourceapi.ResourceClaimTemplate).Spec.Spec)
				claim.Annotations = map[string]string{resourceapi.PodResourceClaimAnnotation: entry.Name}
				chores = append(chores, func(api engine.API) error { return w.createClaim(api, claim) })
			}
		}
	}
	for _, claim := range script.All(w.stage, plan.ResourceClaims) {
		if release := w.releasing(claim); release != nil {
			chores = append(chores, release)
		}
	}
	return chores
}

func (w *World) takesObjects(namespace string) bool {
	obj := w.stage.Get(plan.Namespaces.Resource, namespace)
	return obj != nil && obj.GetDeletionTimestamp() == nil
}

func claimOf(pod *corev1.Pod, suffix string, spec resourceapi.ResourceClaimSpec) *resourceapi.ResourceClaim {
	meta := metav1.ObjectMeta{Namespace: pod.Namespace, Name: ownClaimName(pod, suffix)}
	meta.OwnerReferences = ownedBy(plan.Pods.Resource, pod)
	return &resourceapi.ResourceClaim{ObjectMeta: meta, Spec: spec}
}

func ownClaimName(pod *corev1.Pod, suffix string) string {
	return pod.Name + "-" + suffix + "-" + string(pod.UID)
}

// gpusInQuota is the one name under which a quota counts claims here. It refuses none.
const gpusInQuota = corev1.ResourceName("gpu" + corev1.ResourceClaimsPerClass)

func (w *World) gpusClaimedIn(namespace string, more ...*resourceapi.ResourceClaim) resource.Quantity {
	var count int64
	for _, claim := range append(script.All(w.stage, plan.ResourceClaims), more...) {
		if claim.Namespace == namespace {
			count += claim.Spec.Devices.Requests[0].Exactly.Count
		}
	}
	return *resource.NewQuantity(count, resource.DecimalSI)
}

// createClaim charges the quotas first, as the API server does.
func (w *World) createClaim(api engine.API, claim *resourceapi.ResourceClaim) error {
	for _, quota := range script.All(w.stage, plan.Quotas) {
		if _, counted := quota.Status.Used[gpusInQuota]; counted && quota.Namespace == claim.Namespace {
			charged := quota.DeepCopy()
			charged.Status.Used[gpusInQuota] = w.gpusClaimedIn(claim.Namespace, claim)
			if _, err := api.Update(w.ctx, plan.Quotas.Ref(quota), engine.Status, charged); err != nil {
				return err
			}
		}
	}
	w.Reached["device claim made"]++
	_, err := api.Create(w.ctx, plan.ResourceClaims.Ref(claim), claim)
	return err
}

// claimFor returns nil if there is none.
func (w *World) claimFor(pod *corev1.Pod, entry corev1.PodResourceClaim) *resourceapi.ResourceClaim {
	name := ownClaimName(pod, entry.Name)
	if entry.ResourceClaimName != nil {
		name = *entry.ResourceClaimName
	}
	claim, _ := w.stage.Get(plan.ResourceClaims.Resource, name).(*resourceapi.ResourceClaim)
	if claim == nil || claim.Namespace != pod.Namespace {
		return nil
	}
	return claim
}

// releasing returns nil unless a claim has a pod that is done, or a finalizer that is no longer needed.
func (w *World) releasing(claim *resourceapi.ResourceClaim) chore {
	target := script.Found{Ref: plan.ResourceClaims.Ref(claim), Object: claim}
	staying := slices.DeleteFunc(slices.Clone(claim.Status.ReservedFor), w.isDone)
	switch {
	case len(staying) < len(claim.Status.ReservedFor):
		return w.editing(target, engine.Status, func(obj plan.Object) {
			status := &obj.(*resourceapi.ResourceClaim).Status
			status.ReservedFor = staying
			if len(staying) == 0 {
				*status = resourceapi.ResourceClaimStatus{}
			}
		})
	case claim.Status.Allocation == nil && len(claim.Finalizers) > 0:
		return w.editing(target, engine.Whole, func(obj plan.Object) { obj.SetFinalizers(nil) })
	default:
		return nil
	}
}

func (w *World) isDone(consumer resourceapi.ResourceClaimConsumerReference) bool {
	pod, _ := w.stage.Get(plan.Pods.Resource, consumer.Name).(*corev1.Pod)
	if pod == nil || pod.UID != consumer.UID {
		return true
	}
	return script.Ended(pod) || (pod.DeletionTimestamp != nil && pod.Spec.NodeName == "")
}
