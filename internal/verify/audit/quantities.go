package audit

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	helpers "k8s.io/component-helpers/resource"
)

// rounding is by how much a sum of floats may seem too large.
const rounding = 1 + 1e-9

type quantities map[corev1.ResourceName]float64

func quantitiesOf(list corev1.ResourceList) quantities {
	q := quantities{}
	for name, quantity := range list {
		q[name] = quantity.AsApproximateFloat64()
	}
	return q
}

// requestsOf leaves out the requests by the name of a DeviceClass, which a seat has under another name.
func requestsOf(pod *corev1.Pod) quantities {
	q := quantitiesOf(helpers.PodRequests(pod, helpers.PodResourcesOptions{}))
	maps.DeleteFunc(q, func(name corev1.ResourceName, _ float64) bool { return namesDeviceClass(name) })
	q[corev1.ResourcePods] = 1
	return q
}

func namesDeviceClass(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), resourceapi.ResourceDeviceClassPrefix)
}

func (q quantities) equal(other quantities) bool { return maps.Equal(q, other) }

// atLeast returns the larger amount of each resource.
func (q quantities) atLeast(other quantities) quantities {
	larger := q.plus(nil)
	for name, amount := range other {
		larger[name] = max(larger[name], amount)
	}
	return larger
}

func (q quantities) add(other quantities) {
	for name, amount := range other {
		q[name] += amount
	}
}

func (q quantities) subtract(other quantities) {
	for name, amount := range other {
		q[name] -= amount
	}
}

func (q quantities) plus(other quantities) quantities {
	sum := quantities{}
	sum.add(q)
	sum.add(other)
	return sum
}

// beyond returns the amounts by which it exceeds another.
func (q quantities) beyond(other quantities) quantities {
	more := quantities{}
	for name, amount := range q {
		if amount > other[name]*rounding {
			more[name] = amount - other[name]
		}
	}
	return more
}

// of returns the amounts of only those resources that the other has some of.
func (q quantities) of(other quantities) quantities {
	some := quantities{}
	for name, amount := range q {
		if other[name] > 0 {
			some[name] = amount
		}
	}
	return some
}

// above returns a resource of which there is more than the limit, or "".
func (q quantities) above(limit quantities) corev1.ResourceName {
	for _, name := range slices.Sorted(maps.Keys(q)) {
		if q[name] > limit[name]*rounding {
			return name
		}
	}
	return ""
}
