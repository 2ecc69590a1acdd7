package fit

import (
	corev1 "k8s.io/api/core/v1"
)

// amount is one entry of an Amounts. A slice of them is quicker to walk than the map.
type amount struct {
	name  corev1.ResourceName
	value int64
}

func (a Amounts) flat() []amount {
	list := make([]amount, 0, len(a))
	for _, name := range a.Names() {
		list = append(list, amount{name: name, value: a[name]})
	}
	return list
}

// vector has an amount for each resource that some node of a cluster offers, in the cluster's order.
type vector []int64

// covers ignores what is not needed, as the scheduler does: a node may be overbooked there.
func (v vector) covers(needs vector) bool {
	for i, need := range needs {
		if need > v[i] && need > 0 {
			return false
		}
	}
	return true
}

// holds is how many times the needs fit.
func (v vector) holds(needs vector) int64 {
	times := int64(largest)
	for i, need := range needs {
		if need > 0 {
			times = min(times, max(0, v[i])/need)
		}
	}
	return times
}

func (v vector) add(other vector, times int64) {
	for i, amount := range other {
		v[i] += amount * times
	}
}

func (v vector) addPositive(other vector) {
	for i, amount := range other {
		v[i] += max(0, amount)
	}
}

func (v vector) raiseTo(other vector) {
	for i, amount := range other {
		v[i] = max(v[i], amount)
	}
}
