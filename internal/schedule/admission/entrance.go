package admission

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
)

// entrance is the nodes of some starters as they are now.
type entrance struct {
	cluster *fit.Cluster
	shapes  map[*corev1.Pod]*fit.Shape
	// lingering are the claims of pods that have ended.
	lingering []*fit.Occupant
}

func (p *gangPass) entranceOf(starters []starter) *entrance {
	tally := fit.NewTally(p.View)
	e := &entrance{shapes: make(map[*corev1.Pod]*fit.Shape, len(starters))}
	var names []string
	var shapes []*fit.Shape
	lowestPriority := int32(math.MaxInt32)
	for _, s := range starters {
		e.shapes[s.pod] = tally.Count(fit.ShapeOf(s.pod))
		shapes = append(shapes, e.shapes[s.pod])
		lowestPriority = min(lowestPriority, e.shapes[s.pod].Priority())
		names = append(names, s.node())
	}
	nodes := p.nodes(names)
	e.cluster = fit.New(p.View, nodes)
	var existing []string
	for _, node := range nodes {
		existing = append(existing, node.Name)
		for _, pod := range podsWithRoom.Derived(p.View, node.Name) {
			if !pod.nominated || pod.Shape.Priority() >= lowestPriority {
				e.cluster.Add(tally.Hold(pod.Shape), pod.Node)
			}
		}
	}
	if slices.ContainsFunc(shapes, (*fit.Shape).MayWantDevices) {
		e.addStrays(tally.StraysNear(existing, shapes))
	}
	return e
}

func (e *entrance) addStrays(strays []fit.Stray) {
	for _, stray := range strays {
		o := e.cluster.Add(stray.Shape, stray.Node)
		if stray.Leaving {
			e.lingering = append(e.lingering, o)
		}
	}
}

// refuses returns the starters that their nodes do not take. It changes nothing.
func (e *entrance) refuses(starters []starter) (refused []starter) {
	defer e.cluster.Rollback(e.cluster.Checkpoint())
	for _, s := range starters {
		if !e.cluster.Admit(e.shapes[s.pod], s.node()) {
			refused = append(refused, s)
		}
	}
	return refused
}

// takesIfFirst reports whether all starters fit once the refused ones go first. Admission may have given those their
// devices before a pod that could do with others.
func (e *entrance) takesIfFirst(refused, starters []starter) bool {
	if !slices.ContainsFunc(refused, func(s starter) bool { return e.shapes[s.pod].MayWantDevices() }) {
		return false
	}
	others := slices.DeleteFunc(slices.Clone(starters), sets.New(refused...).Has)
	return len(e.refuses(slices.Concat(refused, others))) == 0
}

// awaitsRelease reports whether the starters only lack devices that are about to be free, and notes that as a hold.
func (p *gangPass) awaitsRelease(e *entrance, starters []starter) bool {
	if len(e.lingering) == 0 {
		return false
	}
	for _, o := range e.lingering {
		e.cluster.Remove(o)
	}
	if refused := e.refuses(starters); len(refused) > 0 && !e.takesIfFirst(refused, starters) {
		return false
	}
	message := "waits for the ResourceClaims of pods that have ended to give up their devices"
	p.noteHold(tracking.Blocker{Reason: tracking.Provisioning, Message: message})
	p.stageHeld = p.stageHeld || slices.ContainsFunc(starters, func(s starter) bool { return !s.set.Ungated })
	return true
}
