package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/queues"
)

// blank is a cell that a table leaves empty.
const blank = " "

// queueTree is some queues in the order in which they are drawn.
type queueTree struct {
	*jobs.Overview
	branches []*branch
}

type branch struct {
	*jobs.Queue
	// lead goes before the name, and trail has the lines that pass the queue's further rows.
	lead, trail string
	// running and waiting count the gangs of the queues below too.
	running, waiting int
}

// drawTree starts from the named queues, or without a name from all that have no parent.
func drawTree(overview *jobs.Overview, names []string) *queueTree {
	t := &queueTree{Overview: overview}
	if len(names) == 0 {
		t.grow(jobs.FindQueue(t.Queues, queues.Root), "", "")
	}
	for _, q := range t.Queues {
		astray := len(names) == 0 && q.Parent == "" && q.Name != queues.Root
		if astray || (slices.Contains(names, q.Name) && !isBelowAny(q, names)) {
			t.grow(q, "", "")
		}
	}
	return t
}

func isBelowAny(q *jobs.Queue, names []string) bool {
	for node := q.Node; node != nil && node.Parent != nil; node = node.Parent {
		if slices.Contains(names, node.Parent.Name) {
			return true
		}
	}
	return false
}

func (t *queueTree) grow(q *jobs.Queue, lead, indent string) *branch {
	b := &branch{Queue: q, lead: lead, trail: indent + blank, running: q.Running, waiting: len(q.Waiting)}
	t.branches = append(t.branches, b)
	if q.Node == nil {
		return b
	}
	for i, child := range q.Node.Children {
		b.trail = indent + "│"
		fork := "├ "
		line := "│ "
		if i == len(q.Node.Children)-1 {
			fork = "└ "
			line = "  "
		}
		below := t.grow(jobs.FindQueue(t.Queues, child.Name), indent+fork, indent+line)
		b.running += below.running
		b.waiting += below.waiting
	}
	return b
}

func (t *queueTree) queues() (drawn []*jobs.Queue) {
	for _, b := range t.branches {
		drawn = append(drawn, b.Queue)
	}
	return drawn
}

// table has a row for each resource of each queue.
func (t *queueTree) table(wide bool) table {
	rows := table{{
		"QUEUE", "STATE", "RUN/WAIT", "RESOURCE", "USED", "ENTITLED", "BORROWED", "LIMIT", "WAITING",
		"GUARANTEE", "PRIORITY", "WEIGHT", "EVICT", "MIN-RUNTIME", "NAMESPACES",
	}}
	for _, b := range t.branches {
		rows = append(rows, b.rows()...)
	}
	if t.Cluster == nil {
		rows = rows.without("ENTITLED", "BORROWED")
	}
	if wide {
		return rows
	}
	return rows.without("GUARANTEE", "PRIORITY", "WEIGHT", "EVICT", "MIN-RUNTIME", "NAMESPACES")
}

func (b *branch) rules() queues.Rules {
	if b.Node == nil {
		return queues.Rules{}
	}
	return b.Node.Rules
}

func (b *branch) rows() (rows table) {
	before := []string{b.lead + b.Name, b.State, fmt.Sprintf("%d/%d", b.running, b.waiting)}
	after := b.settings()
	names := b.resources()
	if len(names) == 0 {
		names = []corev1.ResourceName{""}
	}
	share := b.Share
	lists := []corev1.ResourceList{
		share.Used, share.Entitlement, share.Borrowed, share.Limit, share.Waiting, b.rules().Guarantee.List(),
	}
	for _, name := range names {
		cells := []string{string(name)}
		for _, list := range lists {
			cells = append(cells, jobs.Brief(list, name))
		}
		rows = append(rows, slices.Concat(before, cells, after))
		before = []string{b.trail, blank, blank}
		after = slices.Repeat([]string{blank}, len(after))
	}
	return rows
}

// resources are those that the queue's gangs ask for, or that its spec lists. The count of pods is left out, unless the
// spec lists it or the gangs ask for nothing else.
func (b *branch) resources() []corev1.ResourceName {
	work := fit.Max(fit.AmountsOf(b.Share.Used), fit.AmountsOf(b.Share.Waiting))
	if len(work) > 1 {
		delete(work, corev1.ResourcePods)
	}
	rules := b.rules()
	for _, listed := range []fit.Amounts{rules.Capability, rules.Deserved, rules.Guarantee} {
		maps.Copy(work, listed)
	}
	return work.Names()
}

// settings are the wide cells that hold for all resources, with what the queue inherits.
func (b *branch) settings() []string {
	rules := b.rules()
	var minRuntime, namespaces string
	if rules.MinRuntime > 0 {
		minRuntime = duration.HumanDuration(rules.MinRuntime)
	}
	if rules.Namespaces != nil {
		namespaces = rules.Namespaces.String()
	}
	evict := jobs.EvictValue(rules.AllowsReclaim && !rules.Unreclaimable, rules.AllowsPreempt)
	return []string{fmt.Sprint(b.Priority), fmt.Sprint(b.Weight), evict, minRuntime, namespaces}
}

// roomTable has CPU, memory and devices, and whatever else a queue shows.
func (t *queueTree) roomTable() table {
	rows := table{{"CLUSTER", "TOTAL", "FREE"}}
	if t.Cluster == nil {
		return rows
	}
	shown := map[corev1.ResourceName]bool{corev1.ResourceCPU: true, corev1.ResourceMemory: true}
	for _, b := range t.branches {
		for _, name := range b.resources() {
			shown[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.Cluster.Total)) {
		if shown[name] || strings.Contains(string(name), "/") {
			rows.add(name, jobs.Brief(t.Cluster.Total, name), cmp.Or(jobs.Brief(t.Cluster.Free, name), "0"))
		}
	}
	return rows
}

func (t *queueTree) problemTable() table {
	rows := table{{"QUEUE", "PROBLEM"}}
	for _, b := range t.branches {
		for _, problem := range slices.Concat(b.Problems, b.UnkeptGuarantees()) {
			rows.add(b.Name, problem)
		}
	}
	return rows
}
