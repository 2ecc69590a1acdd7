package fit

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/devices"
)

// Tally counts the devices of claims among what pods need, for one decision.
type Tally struct {
	view    plan.View
	catalog *devices.Catalog
	counted map[*Shape]*Shape
	// shared has the claims that each counted shape may share with others.
	shared map[*Shape]map[plan.Key]devices.Counts
	// held are the claims of pods that have room, and borne the shared ones that some such pod is charged for.
	held, borne map[plan.Key]bool
}

// NewTally returns nil for a cluster without devices.
func NewTally(view plan.View) *Tally {
	if !devices.InUse(view) {
		return nil
	}
	return &Tally{
		view:    view,
		catalog: devices.NewCatalog(view),
		counted: map[*Shape]*Shape{},
		shared:  map[*Shape]map[plan.Key]devices.Counts{},
		held:    map[plan.Key]bool{},
		borne:   map[plan.Key]bool{},
	}
}

// NeedsTally reports whether Count may change what a pod needs.
func NeedsTally(spec *corev1.PodSpec) bool {
	namesClass := func(c corev1.Container) bool {
		for name := range c.Resources.Requests {
			if devices.IsImplicit(name) {
				return true
			}
		}
		return false
	}
	return len(spec.ResourceClaims) > 0 || slices.ContainsFunc(spec.Containers, namesClass) ||
		slices.ContainsFunc(spec.InitContainers, namesClass)
}

// Count returns the shape with the devices of its own claims. The tally may be nil.
func (t *Tally) Count(shape *Shape) *Shape {
	if t == nil || shape.wants != nil || !shape.MayWantDevices() {
		return shape
	}
	counted := t.counted[shape]
	if counted == nil {
		counted = t.count(shape)
		t.counted[shape] = counted
	}
	return counted
}

func (t *Tally) count(shape *Shape) *Shape {
	requested := shape.requested()
	wants := t.catalog.WantsOf(shape.Pod, requested)
	if wants == nil {
		return shape
	}
	counted := new(*shape)
	counted.wants = wants
	if !NeedsTally(&shape.Pod.Spec) {
		return counted
	}
	charge := t.catalog.ChargeOf(wants)
	t.shared[counted] = charge.Shared
	onNode := t.withoutClaims(shape, requested)
	counted.Needs = maps.Clone(onNode)
	counted.Needs.Add(Amounts(charge.Most), 1)
	onNode.Add(Amounts(charge.Least), 1)
	if wants.Obstacle != "" {
		// A seat whose template has gone keeps its size, since its pod may have its claims already.
		size := shape.Needs.WithoutImplicit()
		counted.Needs = Max(counted.Needs, size)
		onNode = Max(onNode, size)
	}
	counted.amounts = onNode.flat()
	counted.charged = counted.Needs.flat()
	return counted
}

// WithoutImplicit leaves out the requests by the name of a class, which count under another name.
func (a Amounts) WithoutImplicit() Amounts {
	rest := maps.Clone(a)
	maps.DeleteFunc(rest, func(name corev1.ResourceName, _ int64) bool { return devices.IsImplicit(name) })
	return rest
}

// withoutClaims takes devices from the pod and not from its seat, whose size has those of an earlier count.
func (t *Tally) withoutClaims(shape *Shape, requested Amounts) Amounts {
	isCounted := func(name corev1.ResourceName, _ int64) bool {
		return t.catalog.Counts(name) || devices.IsImplicit(name)
	}
	needs := Max(shape.Needs, nil)
	maps.DeleteFunc(needs, isCounted)
	for name, amount := range requested {
		if devices.IsImplicit(name) {
			needs[t.catalog.CountedAs(name)] += amount
		} else if isCounted(name, amount) {
			needs[name] += amount
		}
	}
	return needs
}

// QuotaUse is what the claims that a pod is yet to get will add to a ResourceQuota's use.
func (t *Tally) QuotaUse(pod *corev1.Pod) Amounts { return Amounts(t.catalog.QuotaUse(pod)) }

// Hold is Count for a pod or a seat that has room on a node which exists. The tally may be nil.
func (t *Tally) Hold(shape *Shape) *Shape {
	counted := t.Count(shape)
	if t != nil && counted.wants != nil {
		for _, claim := range counted.wants.Allocated() {
			t.held[plan.KeyOf(claim)] = true
		}
	}
	return counted
}

// Bear charges a counted pod that has room for the shared claims for which no other is charged yet.
func (t *Tally) Bear(shape *Shape) *Shape { return t.BearAmong(shape, t.borne) }

// BearAmong is Bear for a pod that has no room. It notes the claims in a set that the pods of its gang have in common.
func (t *Tally) BearAmong(shape *Shape, borne map[plan.Key]bool) *Shape {
	bearer := shape
	for key, counts := range t.shared[shape] {
		if t.borne[key] || borne[key] {
			continue
		}
		borne[key] = true
		if bearer == shape {
			bearer = new(*shape)
			bearer.seatSize = shape.Needs
			bearer.Needs = maps.Clone(shape.Needs)
		}
		bearer.Needs.Add(Amounts(counts), 1)
		bearer.charged = bearer.Needs.flat()
	}
	return bearer
}

// SeatSize is Needs without the shared claims that this one pod is charged for.
func (s *Shape) SeatSize() Amounts {
	if s.seatSize != nil {
		return s.seatSize
	}
	return s.Needs
}

// Stray is an allocated claim that no pod with room holds. Its devices are taken all the same.
type Stray struct {
	Shape *Shape
	Node  string
	// Leaving is set if its pods have ended.
	Leaving bool
}

// Strays returns all, once each pod that has room has been given to Hold.
func (t *Tally) Strays() []Stray {
	exists := func(node string) bool { return plan.Nodes.Get(t.view, plan.Key{Name: node}) != nil }
	return t.straysAmong(t.catalog.Allocated(), exists)
}

// StraysNear returns those that bear on some counted pods, in a cluster of only some nodes. The tally may be nil.
func (t *Tally) StraysNear(nodes []string, pods []*Shape) []Stray {
	if t == nil {
		return nil
	}
	claims := t.catalog.AllocatedNear(nodes)
	for _, shape := range pods {
		if shape.wants != nil {
			claims = append(claims, shape.wants.Allocated()...)
		}
	}
	return t.straysAmong(claims, func(node string) bool { return slices.Contains(nodes, node) })
}

func (t *Tally) straysAmong(claims []*devices.Claim, exists func(node string) bool) (strays []Stray) {
	for _, claim := range claims {
		key := plan.KeyOf(claim)
		if t.held[key] {
			continue
		}
		t.held[key] = true
		node := claim.Node()
		needs := Amounts(t.catalog.CountsOf(claim))
		if node != Nowhere && !exists(node) {
			node = Nowhere
			needs = Amounts{}
		}
		t.borne[key] = true
		stray := Stray{Shape: strayShape(claim, needs, node), Node: node, Leaving: claim.IsAbandoned(t.view)}
		strays = append(strays, stray)
	}
	return strays
}

func strayShape(claim *devices.Claim, needs Amounts, node string) *Shape {
	// No spread counts a pod that is being deleted.
	gone := metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{}}
	shape := NewShape(&corev1.Pod{ObjectMeta: gone, Spec: corev1.PodSpec{NodeName: node}}, needs)
	shape.wants = devices.Holding(claim)
	if node == Nowhere {
		shape.floats = true
		shape.amounts = nil
	}
	return shape
}
