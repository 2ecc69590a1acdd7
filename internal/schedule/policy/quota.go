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

// namespace is what the gangs under the same quotas share.
type namespace struct {
	hasPlaced, hasForeignPods bool
	// creating is set while a gang has yet to create its pods. If two did that at once, each could get half a quota.
	creating bool
}

func (d *decision) namespace(name string) *namespace {
	if d.namespaces[name] == nil {
		d.namespaces[name] = &namespace{}
	}
	return d.namespaces[name]
}

// charge is what some pods would add to the use of one quota.
type charge struct {
	quota *corev1.ResourceQuota
	usage corev1.ResourceList
}

// chargesOf takes the number of pods by set, and leaves out the quotas that count none of them.
func (d *decision) chargesOf(e *entry, pods map[string]int) (charges []charge) {
	for _, quota := range d.Quotas[e.Key.Namespace] {
		enforced := podEvaluator.MatchingResources(quotas.ResourceNames(quota.Status.Hard))
		total := corev1.ResourceList{}
		for set, count := range pods {
			// Both calls fail only for what is no pod, or for a quota that the API server would not have stored.
			if matches, _ := podEvaluator.Matches(quota, e.Templates[set]); matches {
				usage, _ := podEvaluator.Usage(e.Templates[set])
				total = quotas.Add(total, times(quotas.Mask(usage, enforced), count))
			}
		}
		if len(total) > 0 {
			charges = append(charges, charge{quota: quota, usage: total})
		}
	}
	return charges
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

func (b Batch) podsBySet() map[string]int {
	pods := map[string]int{}
	for _, demand := range b.Demands {
		pods[demand.Name] += demand.Count
	}
	return pods
}

// over is the cause of a charge that its quota has no room for, beside the present use or even without that.
func (c charge) over(besideUse bool) Cause {
	for _, name := range slices.Sorted(maps.Keys(c.usage)) {
		needed := c.usage[name]
		left := c.quota.Status.Hard[name].DeepCopy()
		verb := "allows"
		if besideUse {
			left.Sub(c.quota.Status.Used[name])
			verb = "leaves"
		}
		if left.Sign() < 0 {
			left = resource.Quantity{}
		}
		if needed.Cmp(left) > 0 {
			noun := strings.TrimPrefix(strings.TrimPrefix(string(name), "count/"), corev1.DefaultResourceRequestsPrefix)
			message := fmt.Sprintf("needs %s %s; the quota %s %s %s", &needed, noun, c.quota.Name, verb, &left)
			return Cause{Reason: tracking.Quota, Message: message}
		}
	}
	return Cause{}
}

// takeTurnAtQuotas keeps a gang from taking room for pods that it could not create. Gangs do not pass the first
// that waits for a quota, as long as the end of a gang in the namespace may help it.
func (d *decision) takeTurnAtQuotas(e *entry) Cause {
	if len(d.Quotas[e.Key.Namespace]) == 0 {
		return e.Obstacle
	}
	charges := d.chargesOf(e, e.Required.podsBySet())
	for _, c := range charges {
		if cause := c.over(false); cause.isSet() {
			return cause
		}
	}
	for _, c := range charges {
		if holder := d.quotaHolders[c.quota]; holder != nil {
			return d.behind(e, holder)
		}
	}
	cause := e.Obstacle
	awaited := charges
	if i := slices.IndexFunc(charges, func(c charge) bool { return c.over(true).isSet() }); i >= 0 {
		cause = charges[i].over(true)
		awaited = charges[i : i+1]
	}
	if !cause.isSet() {
		return Cause{}
	}
	if !d.quotaMayFree(e) || !d.couldEverFit(e.Required) {
		return d.whileFew(cause, "waits for a quota")
	}
	d.holdQuotas(e, awaited)
	return cause
}

// quotaMayFree is false if only the end of a foreign pod could help a gang, or nothing at all.
func (d *decision) quotaMayFree(e *entry) bool {
	ns := d.namespace(e.Key.Namespace)
	if e.Obstacle.isSet() {
		return ns.hasPlaced || e.ObstacleOutdated
	}
	// A quota goes on counting a gang's pods for a moment after the gang has ended.
	return ns.hasPlaced || !ns.hasForeignPods
}

func (d *decision) holdQuotas(e *entry, charges []charge) {
	for _, c := range charges {
		if e.Storage == Stored {
			d.quotaHolders[c.quota] = e
		}
	}
}

// awaitCreation lets the gangs under a quota create their pods one at a time.
func (d *decision) awaitCreation(e *entry) Cause {
	if len(d.Quotas[e.Key.Namespace]) == 0 || !d.namespace(e.Key.Namespace).creating {
		return Cause{}
	}
	charges := d.chargesOf(e, e.Required.podsBySet())
	if len(charges) == 0 {
		return Cause{}
	}
	d.holdQuotas(e, charges)
	return Cause{Reason: tracking.Quota, Message: "waits for another gang under the same quota to create its pods"}
}

// overQuotaWithIdleSeats also counts the gang's seats whose pods have yet to be created.
func (d *decision) overQuotaWithIdleSeats(e *entry, b Batch) Cause {
	if len(d.Quotas[e.Key.Namespace]) == 0 {
		return Cause{}
	}
	pods := b.podsBySet()
	for set, idle := range e.Idle {
		pods[set] += idle
	}
	for _, seat := range e.Seats {
		pods[seat.Set]++
	}
	for _, c := range d.chargesOf(e, pods) {
		if cause := c.over(true); cause.isSet() {
			return cause
		}
	}
	return Cause{}
}
