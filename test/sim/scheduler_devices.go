package sim

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/structured"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/test/script"
)

var selectorPrograms = cel.NewCache(16, cel.Features{})

// withDevices returns copies of a pod's claims with the devices that they have or would get on a node.
func (w *World) withDevices(pod *corev1.Pod, node *corev1.Node) (claims []*resourceapi.ResourceClaim, fits bool) {
	for _, entry := range pod.Spec.ResourceClaims {
		claims = append(claims, w.claimFor(pod, entry).DeepCopy())
	}
	if gpus := pod.Spec.Containers[0].Resources.Requests[script.GPUResource]; !gpus.IsZero() {
		claims = append(claims, w.claimForResource(pod, gpus.Value()))
	}
	var open []*resourceapi.ResourceClaim
	for _, claim := range claims {
		switch {
		case claim == nil || claim.DeletionTimestamp != nil:
			return nil, false
		case claim.Status.Allocation == nil:
			open = append(open, claim)
		case !inReach(node, claim.Status.Allocation.NodeSelector):
			return nil, false
		}
	}
	return claims, len(open) == 0 || w.allocate(open, node)
}

// claimForResource returns one without a UID if it has yet to be made, and nil if no class serves the resource.
func (w *World) claimForResource(pod *corev1.Pod, count int64) *resourceapi.ResourceClaim {
	const suffix = "extended"
	if made := w.claimFor(pod, corev1.PodResourceClaim{Name: suffix}); made != nil {
		return made.DeepCopy()
	}
	for _, class := range script.All(w.stage, plan.DeviceClasses) {
		if class.Spec.ExtendedResourceName != nil && w.takesObjects(pod.Namespace) {
			exactly := &resourceapi.ExactDeviceRequest{DeviceClassName: class.Name, Count: count}
			exactly.AllocationMode = resourceapi.DeviceAllocationModeExactCount
			claim := claimOf(pod, suffix, resourceapi.ResourceClaimSpec{})
			claim.Spec.Devices.Requests = []resourceapi.DeviceRequest{{Name: "gpu", Exactly: exactly}}
			claim.Annotations = map[string]string{resourceapi.ExtendedResourceClaimAnnotation: "true"}
			return claim
		}
	}
	return nil
}

func inReach(node *corev1.Node, selector *corev1.NodeSelector) bool {
	if selector == nil {
		return true
	}
	matches, _ := nodeaffinity.NewLazyErrorNodeSelector(selector).Match(node)
	return matches
}

// allocate gives devices to all the claims, or to none.
func (w *World) allocate(claims []*resourceapi.ResourceClaim, node *corev1.Node) bool {
	state := structured.AllocatedState{AllocatedDevices: sets.New[structured.DeviceID]()}
	for _, claim := range script.All(w.stage, plan.ResourceClaims) {
		if allocation := claim.Status.Allocation; allocation != nil {
			for _, r := range allocation.Devices.Results {
				state.AllocatedDevices.Insert(structured.MakeDeviceID(r.Driver, r.Pool, r.Device))
			}
		}
	}
	features := structured.Features{DeviceBindingAndStatus: true, DeviceTaints: true, PrioritizedList: true}
	classes := classLister(script.All(w.stage, plan.DeviceClasses))
	published := script.All(w.stage, plan.ResourceSlices)
	allocator, err := structured.NewAllocator(w.ctx, features, state, classes, published, selectorPrograms)
	if err != nil {
		panic(err)
	}
	// An error rules the node out.
	results, _ := allocator.Allocate(w.ctx, node, claims)
	for i := range results {
		claims[i].Status.Allocation = &results[i]
	}
	return len(results) > 0
}

type classLister []*resourceapi.DeviceClass

func (l classLister) List() ([]*resourceapi.DeviceClass, error) { return l, nil }

func (l classLister) Get(name string) (*resourceapi.DeviceClass, error) {
	if i := slices.IndexFunc(l, func(class *resourceapi.DeviceClass) bool { return class.Name == name }); i >= 0 {
		return l[i], nil
	}
	return nil, errors.New("there is no such class")
}

// reserving returns the chore that stores the claims which are not the pod's yet, or nil if all are.
func (w *World) reserving(pod *corev1.Pod, claims []*resourceapi.ResourceClaim) chore {
	consumer := resourceapi.ResourceClaimConsumerReference{Resource: plan.Pods.Plural, Name: pod.Name, UID: pod.UID}
	claims = slices.DeleteFunc(slices.Clone(claims), func(claim *resourceapi.ResourceClaim) bool {
		return slices.Contains(claim.Status.ReservedFor, consumer)
	})
	if len(claims) == 0 {
		return nil
	}
	return func(api engine.API) (err error) {
		for _, claim := range claims {
			claim.Finalizers = []string{resourceapi.Finalizer}
			claim.Status.ReservedFor = append(claim.Status.ReservedFor, consumer)
			err = errors.Join(err, w.storeClaim(api, claim))
		}
		return err
	}
}

func (w *World) storeClaim(api engine.API, claim *resourceapi.ResourceClaim) (err error) {
	ref := plan.ResourceClaims.Ref(claim)
	var stored plan.Object
	if claim.UID == "" {
		stored, err = api.Create(w.ctx, ref, claim)
	} else {
		stored, err = api.Update(w.ctx, ref, engine.Whole, claim)
	}
	if err != nil {
		return err
	}
	stored.(*resourceapi.ResourceClaim).Status = claim.Status
	_, err = api.Update(w.ctx, ref, engine.Status, stored)
	return err
}

// awaitsDriver takes any status of a device for the driver's word that it is ready.
func awaitsDriver(claim *resourceapi.ResourceClaim) bool {
	hasConditions := func(r resourceapi.DeviceRequestAllocationResult) bool { return len(r.BindingConditions) > 0 }
	return slices.ContainsFunc(claim.Status.Allocation.Devices.Results, hasConditions) && len(claim.Status.Devices) == 0
}

// allocateLine is "allocate CLAIM NODE": a claim gets its devices for something that is no pod.
func (w *World) allocateLine(line script.Line) error {
	claim, _ := w.stage.Get(plan.ResourceClaims.Resource, line.Word(0)).(*resourceapi.ResourceClaim)
	node, _ := w.stage.Get(plan.Nodes.Resource, line.Word(1)).(*corev1.Node)
	if claim == nil || node == nil || claim.Status.Allocation != nil {
		return errNothingToDo
	}
	claim = claim.DeepCopy()
	if !w.allocate([]*resourceapi.ResourceClaim{claim}, node) {
		return errNothingToDo
	}
	defer w.takeInChanges(nil)
	return w.storeClaim(w.server.As("kube-scheduler"), claim)
}
