package why

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

// misfit is why a pod or a gang would not start even if nothing else ran, so that waiting cannot help.
type misfit struct{ cause, advice string }

// misfits takes a cluster that may be nil.
func misfits(room *fit.Cluster, pod *corev1.Pod, needs fit.Amounts) (found []misfit) {
	if room == nil {
		return nil
	}
	suited := room.LargestFor(fit.ShapeOf(pod))
	largest := suited.Allocatable
	if suited.Nodes == 0 {
		return []misfit{{
			cause:  "every node is ruled out, however much room it has",
			advice: "change its node selector, affinity or tolerations, or add a node that suits them",
		}}
	}
	for _, name := range needs.Names() {
		if needs[name] > largest[name] {
			const tooLarge = "a pod needs %s, and no suitable node has more than %s in all"
			found = append(found, misfit{
				cause:  fmt.Sprintf(tooLarge, needs.Phrase(name), largest.Text(name)),
				advice: "ask for less, or add larger nodes",
			})
		}
	}
	return found
}

// gangMisfits returns those of the first pod set that has any, or else those of the whole minimum.
func (e *explainer) gangMisfits() []misfit {
	empty := e.Cluster.empty()
	for _, set := range gang.Parse(e.Gang).Sets {
		if set.Wanted.Len() == 0 {
			continue
		}
		if found := misfits(empty, set.Shape(), e.Cluster.ofNodes(set.SeatSize())); len(found) > 0 {
			return found
		}
	}
	if e.Gang.Status.PlacedAt != nil {
		return nil
	}
	if found := e.excesses(); len(found) > 0 || empty == nil {
		return found
	}
	return e.misplacement(empty)
}

// misplacement finds a minimum that is small enough in its sums, but cannot be laid out on the nodes that suit it.
func (e *explainer) misplacement(empty *fit.Cluster) []misfit {
	var demands []fit.Demand
	for _, set := range gang.Parse(e.Gang).Sets {
		if count := set.Needed.Len(); count > 0 {
			shape := fit.NewShape(selfContained(set.Shape()), e.Cluster.ofNodes(set.SeatSize()))
			demands = append(demands, fit.Demand{Name: set.Name, Shape: shape, Count: count})
		}
	}
	if _, fits := empty.Place(demands, fit.Limits{}); fits || len(demands) == 0 {
		return nil
	}
	return []misfit{{
		cause:  "it would not fit even if the cluster were empty: " + empty.Explain(demands),
		advice: "ask for fewer or smaller pods, loosen their constraints, or add nodes that suit them",
	}}
}

// selfContained drops what a pod asks of objects that an empty cluster lacks: volumes, devices and other pods.
func selfContained(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Spec.Volumes = nil
	pod.Spec.ResourceClaims = nil
	if pod.Spec.Affinity != nil {
		pod.Spec.Affinity.PodAffinity = nil
	}
	return pod
}

// minimum is the room without which the gang does not start.
func (e *explainer) minimum() fit.Amounts {
	needs := fit.Amounts{}
	for _, set := range gang.Parse(e.Gang).Sets {
		needs.Add(set.SeatSize(), set.Needed.Len())
	}
	if e.Gang.Status.PlacedAt == nil {
		return fit.Max(needs, gang.SumsOf(e.Gang))
	}
	return needs
}

// excesses are where the minimum is more than all nodes have, or than its queue or a quota allows. A quota with scopes
// may not apply to the gang's pods.
func (e *explainer) excesses() (found []misfit) {
	needs := e.minimum()
	var limit fit.Amounts
	if own := jobs.FindQueue(e.Queues, e.Gang.Spec.Queue); own != nil {
		limit = fit.AmountsOf(own.Share.Limit)
	}
	check := func(name corev1.ResourceName, most fit.Amounts, holder, advice string) {
		if needs[name] > most[name] {
			const tooMuch = "its minimum needs %s, and %s only %s in all"
			cause := fmt.Sprintf(tooMuch, needs.Phrase(name), holder, most.Text(name))
			found = append(found, misfit{cause: cause, advice: advice})
		}
	}
	for _, name := range needs.Names() {
		if e.Cluster != nil && !e.Cluster.mayServeByClass(name) {
			check(name, e.Cluster.allocatable(), "the nodes have", "ask for less, or add nodes")
		}
		if _, limited := limit[name]; limited {
			check(name, limit, "the queue "+e.Gang.Spec.Queue+" may use", adviceForLimit)
		}
		for _, quota := range e.Quotas {
			hard, limited := hardLimit(quota, name)
			if limited && len(quota.Spec.Scopes) == 0 && quota.Spec.ScopeSelector == nil {
				most := fit.AmountsOf(corev1.ResourceList{name: hard})
				check(name, most, "the quota "+quota.Name+" allows", "ask for less, or raise the quota")
			}
		}
	}
	return found
}

func hardLimit(quota *corev1.ResourceQuota, name corev1.ResourceName) (hard resource.Quantity, limited bool) {
	for _, key := range []corev1.ResourceName{name, "requests." + name, "count/" + name} {
		if hard, limited := quota.Spec.Hard[key]; limited {
			return hard, true
		}
	}
	return hard, false
}

func (e *explainer) explainMisfits(found []misfit) {
	for _, m := range found {
		e.because("%s", m.cause)
		e.advise(m.advice)
	}
}

// explainShortages says what a pod that the scheduler cannot place is short of.
func (e *explainer) explainShortages(pod *corev1.Pod) {
	room := e.Cluster.empty()
	if room == nil {
		return
	}
	needs := e.Cluster.ofNodes(fit.NeedsOf(pod))
	if found := misfits(room, pod, needs); len(found) > 0 {
		e.explainMisfits(found)
		return
	}
	if e.Cluster.Pods == nil {
		return
	}
	for _, other := range e.Cluster.Pods {
		if gang.Live(other) {
			room.Add(fit.ShapeOf(other), other.Spec.NodeName)
		}
	}
	most := room.LargestFor(fit.ShapeOf(pod)).Free
	for _, name := range needs.Names() {
		if needs[name] > most[name] {
			const short = "it needs %s; the most that a suitable node has free is %s"
			e.because(short, needs.Phrase(name), most.Text(name))
			e.advise(adviceForRoom)
		}
	}
}
