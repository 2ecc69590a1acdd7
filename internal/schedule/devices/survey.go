package devices

import (
	"cmp"
	"errors"
)

// survey is what a selection finds in the whole cluster.
type survey struct {
	// most is no less than any one node can reach.
	most int64
	// refused counts the devices that it turns down, of the drivers of which it selects any.
	refused int
	// fault is set if a selector is too costly, or if it fails somewhere and selects nothing elsewhere.
	fault error
}

func (c *Catalog) surveyOf(by selection) survey {
	found, known := c.surveys[by.key]
	if !known {
		found = surveySlices(slicesBy.Derived(c.view, everywhere), by)
		c.surveys[by.key] = found
	}
	return found
}

func surveySlices(all []*slice, by selection) (found survey) {
	var cost, devices uint64
	var fault error
	byNode := map[string]int64{}
	refusedByDriver := map[string]int{}
	drivers := map[string]bool{}
	for _, s := range all {
		v := s.judge(by)
		cost += v.cost
		devices += uint64(len(s.devices))
		if errors.Is(v.fault, errTooCostly) {
			return survey{fault: v.fault}
		}
		if cost > spareCost+costPerDevice*devices {
			return survey{fault: tooCostly(by.expressions[len(by.expressions)-1])}
		}
		fault = cmp.Or(fault, v.fault)
		if v.fault != nil {
			continue
		}
		refusedByDriver[s.Spec.Driver] += len(s.devices) - len(v.selected)
		for _, d := range v.selected {
			byNode[d.reach.node]++
			drivers[s.Spec.Driver] = true
		}
	}
	for driver := range drivers {
		found.refused += refusedByDriver[driver]
	}
	anywhere := byNode[""]
	delete(byNode, "")
	for _, count := range byNode {
		found.most = max(found.most, count)
	}
	found.most += anywhere
	if found.most == 0 {
		found.fault = fault
	}
	return found
}
