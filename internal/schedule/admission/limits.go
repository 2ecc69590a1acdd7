package admission

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/fit"
)

// queue is a Queue, or the name of a missing one, in one decision.
type queue struct {
	name    string
	obj     *scheduling.Queue
	used    fit.Amounts
	waiting []*entry
	// holder is the first gang that waits for the queue's own limit. Others of the queue do not pass it.
	holder *entry
}

func (c *cluster) queue(name string) *queue {
	if c.queues[name] == nil {
		c.queues[name] = &queue{name: name, obj: plan.Queues.Get(c.view, plan.Key{Name: name}), used: fit.Amounts{}}
	}
	return c.queues[name]
}

func (q *queue) spec() scheduling.QueueSpec {
	if q.obj == nil {
		return scheduling.QueueSpec{}
	}
	return q.obj.Spec
}

func (q *queue) priority() int32 { return q.spec().Priority }

// share is the queue's dominant share of the cluster, over its weight.
func (q *queue) share(capacity fit.Amounts) (share float64) {
	for name, used := range q.used {
		share = max(share, float64(used)/float64(max(1, capacity[name])))
	}
	return share / float64(max(1, q.spec().Weight))
}

func (q *queue) closed() cause {
	switch {
	case q.obj == nil:
		return cause{reason: "NoQueue", message: "needs the queue " + q.name + ", which does not exist"}
	case plan.Unreadable(q.obj) != "":
		return cause{reason: "NoQueue", message: "is in the queue " + q.name + ", and " + plan.Unreadable(q.obj)}
	case !isOpen(q.obj):
		return cause{reason: "QueueClosed", message: "is in the queue " + q.name + ", which is closed"}
	case requiresNodeGroups(q.obj):
		return cause{
			reason:  "Unsupported",
			message: "is in the queue " + q.name + ", whose spec.affinity requires node groups, which Muster does not support",
		}
	default:
		return cause{}
	}
}

func (q *queue) held() cause {
	if q.holder == nil {
		return cause{}
	}
	return behind(q.holder)
}

// queueCause is why its queue does not let a waiting gang in.
func (c *cluster) queueCause(r request) cause {
	q := r.queue
	unused := queue{name: q.name, obj: q.obj}
	if why := cmp.Or(q.closed(), unused.overLimit(r), q.held()); why != (cause{}) {
		return why
	}
	why := q.overLimit(r)
	if why != (cause{}) && c.couldEverFit(r) {
		q.holder = r.entry
	}
	return why
}

func (q *queue) overLimit(r request) cause {
	needs := fit.Total(r.demands)
	limit := fit.AmountsOf(q.spec().Capability)
	for _, name := range limit.Names() {
		if needs[name] == 0 || needs[name]+q.used[name] <= limit[name] {
			continue
		}
		message := fmt.Sprintf("needs %s %s; the queue %s allows %s", needs.Text(name), name, q.name, limit.Text(name))
		if q.used[name] > 0 {
			message += " and uses " + q.used.Text(name)
		}
		return cause{reason: "QueueLimit", message: message}
	}
	return cause{}
}

// withIdleSeats adds the gang's seats whose pods have yet to be created, and so are in no quota's use.
func (r request) withIdleSeats() request {
	r.demands = slices.Clone(r.demands)
	for _, set := range r.Sets {
		idle := fit.Demand{Needs: set.SeatSize()}
		for member := range set.Seats {
			if len(set.Pods[member]) == 0 {
				idle.Count++
			}
		}
		r.demands = append(r.demands, idle)
	}
	return r
}

// quotaCause keeps a gang from taking room for pods that it could not create. Gangs under
// a quota create their pods one at a time, or two could each get half.
func (c *cluster) quotaCause(r request) cause {
	namespace := r.Gang.Namespace
	quotas := c.quotas[r.Gang.Namespace]
	if len(quotas) == 0 {
		return cause{}
	}
	if why := overQuota(quotas, r, false); why != (cause{}) {
		return why
	}
	if holder := c.quotaHolders[namespace]; holder != nil {
		return behind(holder)
	}
	placed := slices.DeleteFunc(
		slices.Clone(c.all),
		func(e *entry) bool { return e.Gang.Namespace != namespace || e.Status.PlacedAt == nil },
	)
	if slices.ContainsFunc(placed, func(e *entry) bool { return e.Open() && e.Unreleased() }) {
		return cause{reason: "Quota", message: "waits for another gang under the same quota to create its pods"}
	}
	why := overQuota(quotas, r, true)
	if why != (cause{}) && len(placed) > 0 && c.couldEverFit(r) {
		c.quotaHolders[namespace] = r.entry
	}
	return why
}

// overQuota knows quotas on pods and their requests. Scopes and limits show only when a create is refused.
func overQuota(quotas []*corev1.ResourceQuota, r request, countUsed bool) cause {
	needs := fit.Total(r.demands)
	for _, quota := range quotas {
		if len(quota.Spec.Scopes) > 0 || quota.Spec.ScopeSelector != nil {
			continue
		}
		for _, key := range fit.AmountsOf(quota.Spec.Hard).Names() {
			name := corev1.ResourceName(
				strings.TrimPrefix(strings.TrimPrefix(string(key), "count/"), corev1.DefaultResourceRequestsPrefix),
			)
			left := fit.AmountsOf(corev1.ResourceList{name: quota.Spec.Hard[key]})
			leaves := "allows"
			if countUsed {
				left.Add(fit.AmountsOf(corev1.ResourceList{name: quota.Status.Used[key]}), -1)
				leaves = "leaves"
			}
			if needs[name] > max(0, left[name]) {
				return cause{
					reason: "Quota",
					message: fmt.Sprintf(
						"needs %s %s; the quota %s %s %s",
						needs.Text(name),
						name,
						quota.Name,
						leaves,
						left.Text(name),
					),
				}
			}
		}
	}
	return cause{}
}
