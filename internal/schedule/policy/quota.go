package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	quotas "k8s.io/apiserver/pkg/quota/v1"
	evaluators "k8s.io/kubernetes/pkg/quota/v1/evaluator/core"

	"muster.dev/muster/internal/core/tracking"
)

// podEvaluator is the API server's own. It needs a lister only to count a namespace, and a clock only for deleted pods.
var podEvaluator = evaluators.NewPodEvaluator(nil, nil)

const objectCount = "count/pods"

// quotaState is one ResourceQuota within a decision.
type quotaState struct {
	*corev1.ResourceQuota
	// enforced are the resources that it limits for pods.
	enforced []corev1.ResourceName
	// promised is the use of seats whose pods do not exist yet.
	promised corev1.ResourceList
	// asked is the use of the gangs that wait for nodes. It stands for their placeholders too.
	asked corev1.ResourceList
	// lasting is the use that no gang's end gives back. It is worked out when first needed.
	lasting corev1.ResourceList
	// holder is the first gang that waits for the quota.
	holder *entry
	// creating is set while a gang has yet to create its pods. The quota's status lags behind those creates.
	creating bool
}

func quotaStates(byNamespace map[string][]*corev1.ResourceQuota) map[string][]*quotaState {
	states := map[string][]*quotaState{}
	for namespace, list := range byNamespace {
		for _, quota := range list {
			states[namespace] = append(states[namespace], newQuotaState(quota))
		}
	}
	return states
}

func newQuotaState(quota *corev1.ResourceQuota) *quotaState {
	enforced := podEvaluator.MatchingResources(quotas.ResourceNames(quota.Status.Hard))
	return &quotaState{ResourceQuota: quota, enforced: enforced}
}

// usageOf is empty for a pod that the quota does not count.
func (q *quotaState) usageOf(pod *corev1.Pod) corev1.ResourceList {
	// Both calls fail only for what is no pod, or for a quota that the API server would not have stored.
	if matches, _ := podEvaluator.Matches(q.ResourceQuota, pod); !matches {
		return nil
	}
	if pod.DeletionTimestamp != nil {
		// The evaluator would ask a clock whether the pod is so late that it no longer counts.
		pod = &corev1.Pod{Spec: pod.Spec, Status: pod.Status}
	}
	usage, _ := podEvaluator.Usage(pod)
	return quotas.Mask(usage, q.enforced)
}

// lastingUse is that of foreign pods. A count of objects goes on after their pods have ended.
func (d *decision) lastingUse(q *quotaState) corev1.ResourceList {
	if q.lasting != nil {
		return q.lasting
	}
	pods := slices.Clone(d.Unscheduled)
	for _, pod := range slices.Concat(d.Foreign, d.Nominated) {
		pods = append(pods, pod.Shape.Pod)
	}
	q.lasting = corev1.ResourceList{}
	for _, pod := range pods {
		if pod.Namespace == q.Namespace && pod.DeletionTimestamp == nil {
			q.lasting = quotas.Add(q.lasting, q.usageOf(pod))
		}
	}
	q.lasting[objectCount] = q.Status.Used[objectCount]
	maps.Copy(q.lasting, d.foreignClaims(q))
	return q.lasting
}

// charge is what some pods would add to the use of one quota.
type charge struct {
	quota *quotaState
	usage corev1.ResourceList
}

// chargesOf takes the number of pods by set, and leaves out the quotas that count none of them.
func (d *decision) chargesOf(e *entry, pods map[string]int) (charges []charge) {
	for _, quota := range d.quotas[e.Key.Namespace] {
		total := corev1.ResourceList{}
		for set, count := range pods {
			if template := e.Templates[set]; template != nil {
				usage := quotas.Add(quota.usageOf(template), quota.ofClaims(e.ClaimUse[set]))
				total = quotas.Add(total, times(usage, count))
			}
		}
		if len(total) > 0 {
			charges = append(charges, charge{quota: quota, usage: total})
		}
	}
	return charges
}

func (d *decision) chargesOfBatch(e *entry, b Batch) []charge {
	if len(d.quotas[e.Key.Namespace]) == 0 {
		return nil
	}
	if e.OnlySums {
		return d.chargesOf(e, e.Expected)
	}
	pods := map[string]int{}
	for _, demand := range b.Demands {
		pods[demand.Name] += demand.Count
	}
	return d.chargesOf(e, pods)
}

func promise(charges []charge, creating bool) {
	for _, c := range charges {
		c.quota.promised = quotas.Add(c.quota.promised, c.usage)
		c.quota.creating = c.quota.creating || creating
	}
}

func times(list corev1.ResourceList, count int) corev1.ResourceList {
	product := corev1.ResourceList{}
	for name, quantity := range list {
		quantity = quantity.DeepCopy()
		quantity.Mul(int64(count))
		product[name] = quantity
	}
	return product
}

// over is the cause of a charge that its quota has no room for beside some use, which may be nil.
func (c charge) over(used corev1.ResourceList) Cause {
	verb := "leaves"
	if used == nil {
		verb = "allows"
	}
	for _, name := range slices.Sorted(maps.Keys(c.usage)) {
		needed := c.usage[name]
		left := c.quota.Status.Hard[name].DeepCopy()
		left.Sub(used[name])
		if left.Sign() < 0 {
			left = resource.Quantity{}
		}
		if needed.Cmp(left) > 0 {
			noun := strings.TrimPrefix(strings.TrimPrefix(string(name), "count/"), corev1.DefaultResourceRequestsPrefix)
			if noun == string(corev1.ResourcePods) && needed.CmpInt64(1) == 0 {
				noun = "pod"
			}
			message := fmt.Sprintf("needs %s %s; the quota %s %s %s", &needed, noun, c.quota.Name, verb, &left)
			return Cause{Reason: tracking.Quota, Message: message}
		}
	}
	return Cause{}
}

func (q *quotaState) used() corev1.ResourceList {
	return quotas.Add(quotas.Add(q.Status.Used, q.promised), q.asked)
}

// firstOver returns the first charge that its quota has no room for now, as a list that is empty if all fit.
func firstOver(charges []charge) ([]charge, Cause) {
	for i, c := range charges {
		if cause := c.over(c.quota.used()); cause.isSet() {
			return charges[i : i+1], cause
		}
	}
	return nil, Cause{}
}

// takeTurnAtQuotas keeps a gang from taking room for pods that it could not create. Gangs do not pass the first
// that waits for a quota, as long as the ends of other gangs may help it.
func (d *decision) takeTurnAtQuotas(e *entry, charges []charge) Cause {
	for _, c := range charges {
		if cause := c.over(nil); cause.isSet() {
			return cause
		}
	}
	for _, c := range charges {
		if c.quota.holder != nil && !e.asks {
			return d.behind(e, c.quota.holder)
		}
	}
	awaited, cause := firstOver(charges)
	if !cause.isSet() {
		awaited = charges
		cause = e.Obstacle
	}
	if !cause.isSet() {
		return Cause{}
	}
	if !d.quotasMayFree(e, awaited) {
		return d.whileFew(cause, "waits for a quota")
	}
	holdQuotas(e, awaited)
	return cause
}

func (d *decision) quotasMayFree(e *entry, awaited []charge) bool {
	usedByGangs := false
	for _, c := range awaited {
		lasting := d.lastingUse(c.quota)
		if c.over(lasting).isSet() {
			return false
		}
		passing := quotas.SubtractWithNonNegativeResult(quotas.Mask(c.quota.used(), c.quota.enforced), lasting)
		usedByGangs = usedByGangs || !quotas.IsZero(passing)
	}
	if e.Obstacle.isSet() {
		// The template lacks what admission plugins add, so it tells neither the real size nor where the pods fit.
		return usedByGangs || e.ObstacleOutdated
	}
	return d.couldEverStart(e, nil)
}

func holdQuotas(e *entry, charges []charge) {
	for _, c := range charges {
		if e.Storage == Stored {
			c.quota.holder = e
		}
	}
}

func awaitsCreation(charges []charge) bool {
	return slices.ContainsFunc(charges, func(c charge) bool { return c.quota.creating })
}

// awaitCreation lets the gangs under a quota create their pods one at a time.
func awaitCreation(e *entry, charges []charge) Cause {
	if !awaitsCreation(charges) {
		return Cause{}
	}
	holdQuotas(e, charges)
	return Cause{Reason: tracking.Quota, Message: "waits for another gang under the same quota to create its pods"}
}
