package cli

import (
	"context"
	"fmt"
	"slices"

	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/core/plan"
)

// fittedDrivers ends the name of the driver of each class that --fit adds devices to.
const fittedDrivers = ".fit.muster.dev"

// addedDevices are those that --fit publishes.
type addedDevices struct {
	items []submit.Item
	// classes are in the order of their drivers' numbers.
	classes []string
	counts  map[string]int64
	slices  []*resourceapi.ResourceSlice
}

// driverOf names one that has no device for a class that has been given none.
func (a *addedDevices) driverOf(class string) string {
	return fmt.Sprint("class-", slices.Index(a.classes, class)+1, fittedDrivers)
}

// add takes the name of a node, or "" for devices that all nodes reach.
func (a *addedDevices) add(class string, count int64, node string) {
	if a.counts == nil {
		a.counts = map[string]int64{}
	}
	if !slices.Contains(a.classes, class) {
		a.classes = append(a.classes, class)
	}
	// No claim gets more than one slice can hold, so a request above that waits with its own cause.
	count = min(count, resourceapi.ResourceSliceMaxDevices)
	a.counts[class] += count
	name := fmt.Sprint("fit-", len(a.slices)+1)
	s := &resourceapi.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: name}}
	s.Spec.Driver = a.driverOf(class)
	s.Spec.Pool = resourceapi.ResourcePool{Name: name, ResourceSliceCount: 1}
	if node == "" {
		s.Spec.AllNodes = new(true)
	} else {
		s.Spec.NodeName = &node
	}
	for i := range count {
		s.Spec.Devices = append(s.Spec.Devices, resourceapi.Device{Name: fmt.Sprint("device-", i)})
	}
	a.slices = append(a.slices, s)
}

// store creates the slices and the missing classes, and edits the classes of the input.
func (a *addedDevices) store(ctx context.Context, client *submit.Client) error {
	missing := slices.Clone(a.classes)
	for _, item := range a.items {
		if len(a.classes) > 0 && item.Object.GroupVersionKind() == plan.DeviceClasses.GroupVersionKind {
			missing = slices.DeleteFunc(missing, func(name string) bool { return name == item.Object.GetName() })
			if err := a.widen(item); err != nil {
				return fmt.Errorf("--fit: edit the DeviceClass %s: %w", item.Object.GetName(), err)
			}
		}
	}
	api := client.Typed.ResourceV1()
	for _, name := range missing {
		class := &resourceapi.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: name}}
		class.Spec.Selectors = []resourceapi.DeviceSelector{selecting(a.isOwn(name))}
		if _, err := api.DeviceClasses().Create(ctx, class, metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("--fit: add the DeviceClass %s: %w", name, err)
		}
	}
	for _, s := range a.slices {
		if _, err := api.ResourceSlices().Create(ctx, s, metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("--fit: add the ResourceSlice %s: %w", s.Name, err)
		}
	}
	return nil
}

// widen has a class of the input take the devices that were added for it, and no other added ones. Those have no
// attributes, so its own selectors would fail on them.
func (a *addedDevices) widen(item submit.Item) error {
	class := decodeWithDefaults(plan.DeviceClasses.Resource, item).(*resourceapi.DeviceClass)
	if len(class.Spec.Selectors) == 0 {
		class.Spec.Selectors = []resourceapi.DeviceSelector{selecting("true")}
	}
	for _, selector := range class.Spec.Selectors {
		// The expression may end in a comment.
		const format = "device.driver.endsWith(%q) ? %s : (%s\n)"
		selector.CEL.Expression = fmt.Sprintf(format, fittedDrivers, a.isOwn(class.Name), selector.CEL.Expression)
	}
	spec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&class.Spec)
	if err != nil {
		return err
	}
	return unstructured.SetNestedMap(item.Object.Object, spec, "spec")
}

func (a *addedDevices) isOwn(class string) string {
	return fmt.Sprintf("device.driver == %q", a.driverOf(class))
}

func selecting(expression string) resourceapi.DeviceSelector {
	return resourceapi.DeviceSelector{CEL: &resourceapi.CELDeviceSelector{Expression: expression}}
}
