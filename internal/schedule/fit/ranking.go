package fit

import (
	"cmp"
	"fmt"
	"iter"
	"strings"

	"github.com/google/btree"
	corev1 "k8s.io/api/core/v1"
)

// ranking orders the nodes that have room for one shape of pod, the fullest first. It is
// kept up to date from the room's changes, so that a gang costs no look at every node.
type ranking struct {
	needs Amounts
	// ranks has every eligible node, by position, and order those that hold a pod.
	ranks map[int]rank
	order *btree.BTreeG[rank]
	// seen is how many of the room's changes it reflects.
	seen int
}

type rankingKey struct {
	*eligibility
	needs string
}

type rank struct {
	// strands is 1 if the node has a device that the pod would leave short of CPU and memory.
	strands int
	// holds is how many such pods the node has room for.
	holds    int64
	position int
}

func tighter(a, b rank) bool {
	return cmp.Or(
		cmp.Compare(a.strands, b.strands),
		cmp.Compare(a.holds, b.holds),
		cmp.Compare(a.position, b.position),
	) < 0
}

// tightestFirst returns positions, in an order that later changes to the room leave as it is.
func (r *Room) tightestFirst(s *search, reversed bool) iter.Seq[int] {
	k := recall(r.rankings, rankingKey{eligibility: s.eligibility, needs: fmt.Sprint(s.Needs)}, func() *ranking {
		k := &ranking{
			needs: s.Needs,
			ranks: make(map[int]rank, len(s.eligible)),
			order: btree.NewG(16, tighter),
			seen:  len(r.changed),
		}
		for _, n := range s.eligible {
			k.update(r.nodes[n.position])
		}
		return k
	})
	for ; k.seen < len(r.changed); k.seen++ {
		n := r.changed[k.seen]
		if _, eligible := k.ranks[n.position]; eligible && (k.seen+1 == len(r.changed) || r.changed[k.seen+1] != n) {
			k.update(n)
		}
	}
	walk := k.order.Ascend
	if reversed {
		walk = k.order.Descend
	}
	return func(yield func(int) bool) { walk(func(r rank) bool { return yield(r.position) }) }
}

func (k *ranking) update(n *node) {
	if old := k.ranks[n.position]; old.holds > 0 {
		k.order.Delete(old)
	}
	now := rank{holds: largest, position: n.position}
	for name, amount := range k.needs {
		now.holds = min(now.holds, n.free[name]/max(1, amount))
	}
	for _, device := range n.devices {
		if n.free[device] > 0 && k.needs[device] == 0 {
			now.strands = 1
		}
	}
	k.ranks[n.position] = now
	if now.holds > 0 {
		k.order.ReplaceOrInsert(now)
	}
}

func devicesOf(allocatable Amounts) (devices []corev1.ResourceName) {
	for name := range allocatable {
		if strings.Contains(string(name), "/") {
			devices = append(devices, name)
		}
	}
	return devices
}
