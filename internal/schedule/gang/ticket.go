package gang

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
)

const (
	// FirstBackOff is how long a job waits before it queues again, after its first take-back.
	FirstBackOff   = 10 * time.Second
	longestBackOff = 10 * time.Minute
	// MaxRefusals bounds the nodes that a job remembers.
	MaxRefusals = 32
)

// Ticket is what a job keeps of its gangs in its ledger. It must be stored before the effects of its Membership run.
type Ticket struct {
	// Round names the job's current Gang. The pods of earlier rounds are to be stopped.
	Round int `json:"round,omitempty"`
	// TakeBacks counts those since the gang last ran.
	TakeBacks int `json:"takeBacks,omitempty"`
	// Until is the end of their back-off, in Unix seconds.
	Until int64 `json:"until,omitempty"`
	// Cause is that of the latest take-back.
	Cause string `json:"cause,omitempty"`
	// Sizes has the seat sizes of the gang that was taken back, by pod set.
	Sizes Sizes `json:"sizes,omitempty"`
	// Refusals has the latest of each node, the newest last.
	Refusals []v1alpha1.NodeRefusal `json:"refusals,omitempty"`
	// Rejection quotes the kubelet that last turned a pod away, until the gang runs again.
	Rejection string `json:"rejection,omitempty"`
	// Eviction is the latest for another gang's claim, and Preemption the latest by the scheduler.
	Eviction   Setback `json:"eviction,omitzero"`
	Preemption Setback `json:"preemption,omitzero"`
	// EvictionChain is that of the eviction which ended the previous round, if one did.
	EvictionChain int32 `json:"evictionChain,omitempty"`
	// DefaultQueue is that which the namespace had when the job was new, if the job named none.
	DefaultQueue string `json:"defaultQueue,omitempty"`
}

// noteTakeBack starts the next round, after a back-off unless the gang was evicted.
func (t *Ticket) noteTakeBack(g *v1alpha1.Gang, now time.Time) {
	t.Round++
	if EvictedWhole(g.Status) {
		t.Cause = ""
		for _, eviction := range g.Status.Evictions {
			t.EvictionChain = eviction.Chain
		}
	} else {
		backOff := min(FirstBackOff<<min(t.TakeBacks, 6), longestBackOff)
		t.TakeBacks++
		t.EvictionChain = 0
		t.Until = now.Add(backOff).Unix()
		t.Cause = g.Status.Message
	}
	t.Sizes = Sizes{}
	for _, set := range g.Status.PodSets {
		t.Sizes[set.Name] = set.Requests
	}
	for _, node := range g.Status.RefusedNodes {
		t.noteRefusal(v1alpha1.NodeRefusal{Node: node, At: metav1.NewTime(now.Truncate(time.Second))})
	}
}

func (t *Ticket) forgetTakeBacks() {
	t.TakeBacks = 0
	t.Until = 0
	t.Cause = ""
}

// knowsRefusal is also true for one that is too old for a full list, which would otherwise be noted again and again.
func (t *Ticket) knowsRefusal(node string, at metav1.Time) bool {
	asNew := func(r v1alpha1.NodeRefusal) bool { return !r.At.Before(&at) }
	if len(t.Refusals) >= MaxRefusals && slices.ContainsFunc(t.Refusals, asNew) {
		return true
	}
	return slices.ContainsFunc(t.Refusals, func(r v1alpha1.NodeRefusal) bool { return r.Node == node && asNew(r) })
}

// noteRefusal gives the refusal its serial.
func (t *Ticket) noteRefusal(refusal v1alpha1.NodeRefusal) {
	refusal.Serial = LatestRefusal(t.Refusals) + 1
	sameNode := func(r v1alpha1.NodeRefusal) bool { return r.Node == refusal.Node }
	others := slices.DeleteFunc(slices.Clone(t.Refusals), sameNode)
	t.Refusals = slices.Concat(others[max(0, len(others)+1-MaxRefusals):], []v1alpha1.NodeRefusal{refusal})
}

// LatestRefusal returns the serial of the last of them, or 0.
func LatestRefusal(refusals []v1alpha1.NodeRefusal) int32 {
	if len(refusals) == 0 {
		return 0
	}
	return refusals[len(refusals)-1].Serial
}

// Unheeded reports whether a node has refused a pod, and has yet to lose its idle seats for that.
func Unheeded(refusals []v1alpha1.NodeRefusal, status v1alpha1.GangStatus, node string) bool {
	return slices.ContainsFunc(refusals, func(r v1alpha1.NodeRefusal) bool {
		return r.Node == node && r.Serial > status.HeededRefusal
	})
}
