package admission

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/devices"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

// GangController is the reconciler that looks after one placed gang: it ungates the pods, gives seats
// up, and takes the gang back.
//
// Two rules keep a pin that lands late from meeting a seat that was given up. Every pin
// follows a conditional write to the Gang. And before a seat goes, its gated pod is fenced.
type GangController struct{}

// Name implements plan.Reconciler.
func (GangController) Name() string { return "gang" }

var (
	gangsByNode = plan.Gangs.IndexBy(func(g *v1alpha1.Gang) (nodes []string) {
		for _, set := range g.Status.PodSets {
			nodes = slices.AppendSeq(nodes, maps.Keys(set.Seats))
		}
		return nodes
	})
	placedByGroup = plan.Gangs.IndexBy(func(g *v1alpha1.Gang) []string {
		if g.Spec.Group == nil || g.Status.PlacedAt == nil {
			return nil
		}
		return []string{gang.GroupFor(g).String()}
	})
	unboundByClaim = plan.Pods.IndexBy(func(pod *corev1.Pod) (claims []string) {
		if pod.Spec.NodeName != "" || (!gang.Enrolled(pod) && !gang.GatedGuest(pod)) {
			return nil
		}
		for _, name := range fit.ClaimNames(pod) {
			claims = append(claims, plan.Key{Namespace: pod.Namespace, Name: name}.String())
		}
		return claims
	})
)

// Watches implements plan.Reconciler.
func (GangController) Watches() []plan.Watch {
	itself := func(_ plan.View, g *v1alpha1.Gang) []plan.Key { return []plan.Key{plan.KeyOf(g)} }
	seatedOn := func(view plan.View, node *corev1.Node) []plan.Key { return gangsByNode.Keys(view, node.Name) }
	awaiting := func(view plan.View, claim *corev1.PersistentVolumeClaim) (keys []plan.Key) {
		for _, pod := range unboundByClaim.Find(view, plan.KeyOf(claim).String()) {
			keys = append(keys, gangsOf(view, pod)...)
		}
		return keys
	}
	gangs := plan.Gangs.Watch(itself, gangsByNode, placedByGroup)
	gangs.Ignores = gang.OnlyFenced
	pods := plan.Pods.Watch(
		gangsOf,
		append(slices.Clip(gang.RosterIndexes), podsWithRoom.TypedIndex, unboundByClaim, uncounted)...)
	pods.Ignores = gang.OnlyFenced
	own := []plan.Watch{gangs, pods, plan.Nodes.Watch(seatedOn), plan.Claims.Watch(awaiting)}
	return slices.Concat(fit.Watches(nil), deviceWatches(), own)
}

func gangsOf(view plan.View, pod *corev1.Pod) []plan.Key {
	if gang.GatedGuest(pod) {
		return placedByGroup.Keys(view, gang.GroupOf(pod).String())
	}
	if key := gang.PlaceholderOf(pod); key.Name != "" {
		return []plan.Key{key}
	}
	if key := gang.KeyOf(pod); key.Name != "" {
		return []plan.Key{key}
	}
	return nil
}

// gangPass is the working state of one decision about a gang.
type gangPass struct {
	*gang.Roster
	plan.Snapshot
	// fences go before the Gang is written, and actions after.
	fences, actions []plan.Effect
	// recalls are those of evicted members.
	recalls []plan.Effect
	// hold is why a pod that has a seat cannot start yet. stageHeld is set if a whole stage waits for that.
	hold      tracking.Blocker
	stageHeld bool
	// devices is nil until a pod needs it.
	devices *devices.Catalog
	result  plan.Plan
}

// Decide implements plan.Reconciler.
func (GangController) Decide(s plan.Snapshot) plan.Plan {
	g := plan.Gangs.Get(s.View, s.Key)
	if g == nil {
		return plan.Plan{}
	}
	p := &gangPass{Roster: gang.RosterOf(s.View, g), Snapshot: s}
	switch {
	case g.DeletionTimestamp != nil:
		p.finalize()
	case metav1.GetControllerOfNoCopy(g) == nil:
		p.result.Then(plan.Gangs.Delete(g))
	case gang.EvictedWhole(g.Status):
		p.vacateEvicted()
	case p.Open() && g.Status.PlacedAt != nil:
		p.maintain()
	case p.Open():
		// Someone has deleted an earlier Gang of this name, whose pinned pods may never be bound.
		p.checkBinds()
		p.result.Then(p.actions...)
	}
	return p.result
}

func (p *gangPass) finalize() {
	if !slices.Contains(p.Gang.Finalizers, tracking.Finalizer) {
		return
	}
	hadSeats := p.vacateGang()
	p.fenceVictims()
	p.result.Then(append(p.fences, p.reportRefusedFence()...)...)
	finalizerStuck := slices.ContainsFunc(p.FailedEffects, func(failed plan.FailedEffect) bool {
		return failed.Target.Resource == plan.Gangs.Resource && failed.Verb == plan.Patch &&
			failed.Outcome == plan.Refused
	})
	if finalizerStuck && (hadSeats || p.Status.Claim != nil) {
		// Other gangs can have the room, although this one cannot go.
		p.Status.Claim = nil
		p.result.Then(plan.Gangs.WriteStatus(p.Edited()))
		return
	}
	p.result.Then(tracking.ReleaseCustom(plan.Gangs.Resource, p.Gang))
}

// reportRefusedFence says why a deleted Gang stays. One that was taken back must keep that cause.
func (p *gangPass) reportRefusedFence() []plan.Effect {
	at := slices.IndexFunc(p.FailedEffects, isRefusalOfPod)
	if at < 0 || p.Status.State == v1alpha1.GangTakenBack || tracking.Reason(p.Status.Reason) == tracking.Refused {
		return nil
	}
	edited := *p.Gang
	edited.Status.Reason = string(tracking.Refused)
	edited.Status.Message = "its pods cannot be written: " + p.FailedEffects[at].Message
	return []plan.Effect{plan.Gangs.WriteStatus(&edited)}
}

func isRefusalOfPod(failed plan.FailedEffect) bool {
	return failed.Outcome == plan.Refused && failed.Target.Resource == plan.Pods.Resource
}

func (p *gangPass) maintain() {
	p.carryOutEvictions()
	if len(p.recalls) > 0 {
		// The rest of the pass would act on those pods as they were.
		p.result.Then(p.recalls...)
		return
	}
	awaitingCount := p.awaitingCount()
	for _, set := range p.Sets {
		p.vacateUseless(set, awaitingCount)
	}
	p.Status.HeededRefusal = gang.LatestRefusal(p.Gang.Spec.Refusals)
	pins := p.ungate()
	p.checkDeadlines()
	if p.Open() {
		p.actions = append(p.actions, pins...)
		p.summarise()
	}
	p.result.Then(p.fences...)
	if edited := p.Edited(); !equality.Semantic.DeepEqual(edited.Status, p.Gang.Status) {
		p.result.Then(plan.Gangs.WriteStatus(edited).Reaching(plan.TakenBack, !p.Open()))
	} else if len(p.actions) > 0 {
		p.result.Then(gang.Fence(plan.Gangs.Resource, p.Gang))
	}
	p.result.Then(p.actions...)
}

func (p *gangPass) summarise() {
	p.Status.State = v1alpha1.GangRunning
	if p.Status.IncompleteSince != nil {
		p.Status.State = v1alpha1.GangStarting
	}
	// Admission gives the cause of a gang that lacks seats, unless a hold matters more.
	if p.hold.Reason != "" || gang.OnHold(p.Status) || p.AllSeated() {
		p.Status.Reason = string(p.hold.Reason)
		p.Status.Message = p.hold.Message
	}
	if p.AllSeated() {
		p.Status.NodeRequest = nil
	}
	p.Status.Unseated = p.useWithoutSeats().List()
}
