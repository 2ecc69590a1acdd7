package fit

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	helpers "k8s.io/component-helpers/resource"
)

// Amounts are resources as the scheduler counts them: CPU in thousandths, the rest in whole units.
type Amounts map[corev1.ResourceName]int64

// largest is more than any node has, and small enough to be multiplied by a gang's size.
const largest = 1 << 49

// AmountsOf converts a list.
func AmountsOf(list corev1.ResourceList) Amounts {
	amounts := make(Amounts, len(list)+1)
	for name, quantity := range list {
		switch {
		case exceedsLargest(name, quantity):
			amounts[name] = largest
		case name == corev1.ResourceCPU:
			amounts[name] = max(0, quantity.MilliValue())
		default:
			amounts[name] = max(0, quantity.Value())
		}
	}
	return amounts
}

// NeedsOf returns what a pod takes of a node, one of its places for pods included.
func NeedsOf(pod *corev1.Pod) Amounts {
	needs := AmountsOf(helpers.PodRequests(pod, helpers.PodResourcesOptions{UseStatusResources: true}))
	maps.DeleteFunc(needs, func(_ corev1.ResourceName, amount int64) bool { return amount == 0 })
	needs[corev1.ResourcePods] = 1
	return needs
}

// Max returns the larger amount of each resource.
func Max(a, b Amounts) Amounts {
	larger := Amounts{}
	maps.Copy(larger, a)
	for name, amount := range b {
		larger[name] = max(larger[name], amount)
	}
	return larger
}

// Add adds a multiple of other.
func (a Amounts) Add(other Amounts, times int) {
	for name, amount := range other {
		a[name] += amount * int64(times)
	}
}

// Beyond returns the amounts by which a is more than other, and leaves out the resources in which it is not.
func (a Amounts) Beyond(other Amounts) Amounts {
	beyond := Amounts{}
	for name, amount := range a {
		if amount > other[name] {
			beyond[name] = amount - other[name]
		}
	}
	return beyond
}

// Covers reports whether there is enough of everything needed.
func (a Amounts) Covers(needs Amounts) bool {
	for name, amount := range needs {
		if amount > a[name] && amount > 0 {
			return false
		}
	}
	return true
}

// Names returns the resources in order.
func (a Amounts) Names() []corev1.ResourceName { return slices.Sorted(maps.Keys(a)) }

// List converts amounts back.
func (a Amounts) List() corev1.ResourceList {
	list := corev1.ResourceList{}
	for name := range a {
		list[name] = *a.Quantity(name)
	}
	return list
}

// Quantity returns one amount, or zero for a negative one, in the unit that people use for it.
func (a Amounts) Quantity(name corev1.ResourceName) *resource.Quantity {
	switch amount := max(0, a[name]); {
	case name == corev1.ResourceCPU:
		return resource.NewMilliQuantity(amount, resource.DecimalSI)
	case amount%1024 == 0 && inBytes(name):
		return resource.NewQuantity(amount, resource.BinarySI)
	default:
		return resource.NewQuantity(amount, resource.DecimalSI)
	}
}

// Text is an amount for a message, in which 1000 is not "1k".
func (a Amounts) Text(name corev1.ResourceName) string {
	quantity := a.Quantity(name)
	if text := quantity.String(); !strings.HasSuffix(text, "k") {
		return text
	}
	return strings.TrimSuffix(quantity.String(), "k") + "000"
}

// Phrase is an amount with its resource, as in "4 cpu" or "1 pod".
func (a Amounts) Phrase(name corev1.ResourceName) string {
	if name == corev1.ResourcePods && a[name] == 1 {
		return "1 pod"
	}
	return a.Text(name) + " " + string(name)
}

// IsDevice reports whether a resource is an extended one, such as a GPU.
func IsDevice(name corev1.ResourceName) bool { return strings.Contains(string(name), "/") }

func inBytes(name corev1.ResourceName) bool {
	hugePages := strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
	return hugePages || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage
}

func exceedsLargest(name corev1.ResourceName, quantity resource.Quantity) bool {
	if name == corev1.ResourceCPU {
		return quantity.CmpInt64(largest/1000) > 0
	}
	return quantity.CmpInt64(largest) > 0
}
