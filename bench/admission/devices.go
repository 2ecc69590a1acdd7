package main

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
)

const (
	deviceNodes   = 500
	devicePods    = 64
	gpusPerNode   = 8
	gpuDriver     = "gpu.example.com"
	gpuResource   = "example.com/gpu"
	largeGPU      = `device.attributes["gpu.example.com"].model == "large"`
	costlyRequest = `[[0,1,2,3,4,5,6,7,8,9]].all(n, n.all(a, n.all(b, n.all(c, n.all(d, a + b + c + d >= 0)))))`
)

// equipment is how a gang asks for its GPUs, and what else is on the cluster.
type equipment struct {
	name string
	// plugin has the nodes list their GPUs, and extended has the gang request them from a class.
	plugin, extended bool
	selector         string
	// busyNodes have a pod with an allocated claim on each GPU.
	busyNodes int
	// costlyRival is a gang whose selector is cut off.
	costlyRival bool
}

func printDevices(runs int) {
	fmt.Println("\n| 64 pods with 8 GPUs each, on 500 nodes | Time | CPU time | Most CPU time | The next decision |")
	fmt.Println("|---|---|---|---|---|")
	for _, e := range []equipment{
		{name: "From a template"},
		{name: "The same, with a selector that half the nodes pass", selector: largeGPU},
		{name: "The same, beside a gang whose selector is too costly", selector: largeGPU, costlyRival: true},
		{name: "From a template, beside 3,200 pods with a claim each", busyNodes: 400},
		{name: "As an extended resource of a class", extended: true},
		{name: "From a device plugin, on a cluster without classes", plugin: true},
	} {
		var times, cpu, next []time.Duration
		for range runs {
			b := e.newBed()
			if b.decide() != 1 {
				panic("the gang was not placed")
			}
			times = append(times, b.took)
			cpu = append(cpu, b.cpu)
			b.decide()
			next = append(next, b.took)
		}
		most := []time.Duration{slices.Max(cpu)}
		fmt.Printf("| %s | %.0f ms | %.0f ms | %.0f ms | %.0f ms |\n",
			e.name, milliseconds(times), milliseconds(cpu), milliseconds(most), milliseconds(next))
	}
}

func (e equipment) newBed() *bed {
	b := newBed(0)
	for i := range deviceNodes {
		node := newNode(i)
		if e.plugin {
			node.Status.Allocatable[gpuResource] = *resource.NewQuantity(gpusPerNode, resource.DecimalSI)
		} else {
			b.put(plan.ResourceSlices.Resource, newSlice(i))
		}
		b.put(plan.Nodes.Resource, node)
	}
	if !e.plugin {
		class := &resourceapi.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: gpuDriver}}
		class.Spec.ExtendedResourceName = new(gpuResource)
		class.Spec.Selectors = selectors(fmt.Sprintf("device.driver == %q", gpuDriver))
		b.put(plan.DeviceClasses.Resource, class)
	}
	for i := range e.busyNodes * gpusPerNode {
		b.putBusyPod(nodeName(i/gpusPerNode), i)
	}
	if e.costlyRival {
		b.putClaimingGang("a-rival", costlyRequest)
	}
	if !e.plugin && !e.extended {
		b.putClaimingGang("train", e.selector)
		return b
	}
	g := newGang("train", 1000, devicePods)
	requests := g.Spec.PodSets[0].Template.Spec.Containers[0].Resources.Requests
	requests[gpuResource] = *resource.NewQuantity(gpusPerNode, resource.DecimalSI)
	b.put(plan.Gangs.Resource, g)
	return b
}

func selectors(expression string) []resourceapi.DeviceSelector {
	if expression == "" {
		return nil
	}
	return []resourceapi.DeviceSelector{{CEL: &resourceapi.CELDeviceSelector{Expression: expression}}}
}

func gpuName(i int) string { return fmt.Sprint("gpu-", i%gpusPerNode) }

func newSlice(node int) *resourceapi.ResourceSlice {
	s := &resourceapi.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: nodeName(node)}}
	s.Spec.Driver = gpuDriver
	s.Spec.NodeName = new(s.Name)
	s.Spec.Pool = resourceapi.ResourcePool{Name: s.Name, ResourceSliceCount: 1}
	model := resourceapi.DeviceAttribute{StringValue: new([]string{"small", "large"}[node%2])}
	for i := range gpusPerNode {
		attributes := map[resourceapi.QualifiedName]resourceapi.DeviceAttribute{"model": model}
		s.Spec.Devices = append(s.Spec.Devices, resourceapi.Device{Name: gpuName(i), Attributes: attributes})
	}
	return s
}

func claiming(count int64, selector string) resourceapi.ResourceClaimSpec {
	exactly := &resourceapi.ExactDeviceRequest{
		DeviceClassName: gpuDriver,
		AllocationMode:  resourceapi.DeviceAllocationModeExactCount,
		Count:           count,
		Selectors:       selectors(selector),
	}
	requests := []resourceapi.DeviceRequest{{Name: "gpu", Exactly: exactly}}
	return resourceapi.ResourceClaimSpec{Devices: resourceapi.DeviceClaim{Requests: requests}}
}

func (b *bed) putClaimingGang(name, selector string) {
	template := &resourceapi.ResourceClaimTemplate{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	template.Spec.Spec = claiming(gpusPerNode, selector)
	b.put(plan.ResourceClaimTemplates.Resource, template)
	g := newGang(name, 1000, devicePods)
	claim := corev1.PodResourceClaim{Name: "gpu", ResourceClaimTemplateName: &name}
	g.Spec.PodSets[0].Template.Spec.ResourceClaims = []corev1.PodResourceClaim{claim}
	b.put(plan.Gangs.Resource, g)
}

func (b *bed) putBusyPod(node string, number int) {
	pod := newPod(fmt.Sprint("busy-", number), node, 100)
	pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimTemplateName: new("one")}}
	b.put(plan.Pods.Resource, pod)
	claim := &resourceapi.ResourceClaim{Spec: claiming(1, "")}
	claim.Namespace = namespace
	claim.Name = pod.Name
	claim.Annotations = map[string]string{resourceapi.PodResourceClaimAnnotation: "gpu"}
	claim.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(pod, plan.Pods.GroupVersionKind)}
	onNode := corev1.NodeSelectorRequirement{Key: "metadata.name", Operator: "In", Values: []string{node}}
	terms := []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{onNode}}}
	claim.Status.Allocation = &resourceapi.AllocationResult{}
	claim.Status.Allocation.NodeSelector = &corev1.NodeSelector{NodeSelectorTerms: terms}
	claim.Status.Allocation.Devices.Results = []resourceapi.DeviceRequestAllocationResult{
		{Request: "gpu", Driver: gpuDriver, Pool: node, Device: gpuName(number)},
	}
	b.put(plan.ResourceClaims.Resource, claim)
}
