package queues

import (
	"muster.dev/muster/internal/schedule/fit"
)

// checkSums reports amounts that contradict each other. The queue works all the same.
func (q *Queue) checkSums() {
	q.checkWithin("spec.guarantee", q.Guarantee, "spec.deserved", q.Deserved, "the guarantee counts")
	q.checkWithin("spec.guarantee", q.Guarantee, "spec.capability", q.Capability, "the capability counts")
	q.checkWithin("spec.deserved", q.Deserved, "spec.capability", q.Capability, "the capability counts")
	for above := q.Parent; above != nil; above = above.Parent {
		q.checkWithin("spec.capability", q.Capability, "that of "+above.Name, above.Capability, "the lower counts")
	}
	if q.Name == Root {
		return
	}
	deserved := fit.Amounts{}
	guaranteed := fit.Amounts{}
	for _, child := range q.Children {
		deserved.Add(child.Deserved, 1)
		guaranteed.Add(child.Guarantee, 1)
	}
	const sumOf = "the sum of its children's "
	q.checkWithin(sumOf+"spec.deserved", deserved, "its own", q.Deserved, "they get less when all want theirs")
	own := fit.Amounts{}
	for name := range guaranteed {
		own[name] = q.Guarantee[name]
	}
	q.checkWithin(sumOf+"spec.guarantee", guaranteed, "its own", own, "queues outside it may use the difference")
}

func (q *Queue) checkWithin(field string, amounts fit.Amounts, boundField string, bound fit.Amounts, result string) {
	for _, name := range amounts.Names() {
		if limit, listed := bound[name]; listed && amounts[name] > limit {
			const format = "%s is %s %s, and %s only %s, so %s"
			q.report(format, field, amounts.Text(name), name, boundField, bound.Text(name), result)
		}
	}
}
