package audit

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"
)

func (p *podGroups) settled(time.Time) {
	gangs := map[*groupLife]*gangLife{}
	for _, gang := range p.inOrder() {
		gangs[p.lives[controllerUID(gang)]] = gang
	}
	byCreation := func(a, b *groupLife) int { return compareWrites(a.first, b.first) }
	for _, group := range slices.SortedFunc(maps.Values(p.named), byCreation) {
		if group.first.Change == Added && !group.leaving() {
			p.checkAtRest(restingGroup{groupLife: group, gang: gangs[group], pods: p.podsOf(group)})
		}
	}
	for _, uid := range slices.Sorted(maps.Keys(p.latest)) {
		pod := p.latest[uid]
		implicit := pod.Annotations[scheduling.KubeGroupNameAnnotationKey] == ""
		if implicit && pod.active() && gated(pod.Pod) && p.named[pod.group] == nil && pod.first.Change == Added {
			p.about(pod.last)(ItSettles, "pod %s names no group, and has not been given one", pod.Name)
		}
	}
}

// restingGroup is a PodGroup with what it has at the end.
type restingGroup struct {
	*groupLife
	// gang may be nil.
	gang *gangLife
	pods []*guest
}

func (r restingGroup) count(holds func(*guest) bool) int32 { return int32(len(those(r.pods, holds))) }

func inPhase(phase corev1.PodPhase) func(*guest) bool {
	return func(pod *guest) bool { return pod.Status.Phase == phase }
}

func (g *guest) runs() bool { return g.active() && g.Spec.NodeName != "" }

func (g *guest) waits() bool { return g.active() && gated(g.Pod) }

func (p *podGroups) checkAtRest(r restingGroup) {
	p.checkGuestsAtRest(r)
	if slices.ContainsFunc(r.pods, (*guest).terminating) {
		return
	}
	p.checkSumsAtRest(r)
	p.checkQueued(r)
	p.checkStatusAtRest(r)
	if len(r.pods) == 0 && strings.HasPrefix(r.Name, implicitPrefix) && r.Labels["muster.dev/implicit"] != "" {
		p.about(r.last)(ItSettles, "the implicit group %s outlives its pods", r.Name)
	}
}

func (p *podGroups) checkGuestsAtRest(r restingGroup) {
	for _, pod := range those(r.pods, (*guest).active) {
		key, _ := seatOf(pod.Pod)
		own := pod.startedIn == r.groupLife
		recalled := pod.Annotations[recalledAnnotation] != "" || hasMark(pod.Pod)
		answered := r.answered[key.Name]
		switch report := p.about(r.last, pod.last); {
		case own && (recalled || (answered != nil && compareWrites(pod.pin, answered) < 0)):
			report(ItSettles, "pod %s has lost its room, and its group lets it run", pod.Name)
		case own && pod.Spec.NodeName == "" && len(pod.Spec.SchedulingGates) == 0 && !p.awaitsDriver(pod.Pod):
			report(ItSettles, "pod %s is pinned, and its group lets it stay without a node", pod.Name)
		}
	}
}

func (p *podGroups) checkSumsAtRest(r restingGroup) {
	gang := r.gang
	if gang == nil {
		return
	}
	switch report := p.about(r.last, gang.last); {
	case len(gang.Spec.PodSets) == 0 && gang.Status.AdmittedAt != nil:
		report(ItSettles, "gang %s stays admitted, and its pods do not come", gang.Name)
	case gang.Status.PlacedAt == nil && gang.Status.HoldsSums:
		report(ItSettles, "gang %s holds its sums, and cannot be placed", gang.Name)
	case gang.Status.PlacedAt != nil && r.count((*guest).active) == 0:
		report(ItSettles, "gang %s holds room, and its group has no pods", gang.Name)
	}
}

// checkQueued finds a group whose minimum exists, and whose gated pods nothing is going to start.
func (p *podGroups) checkQueued(r restingGroup) {
	useful := those(r.pods, func(pod *guest) bool { return pod.active() || pod.Status.Phase == corev1.PodSucceeded })
	sizes := map[subgroup]int32{}
	for _, pod := range useful {
		sizes[subgroupOf(&r.Spec, pod.Pod)]++
	}
	useful = those(useful, func(pod *guest) bool {
		own := subgroupOf(&r.Spec, pod.Pod)
		return sizes[own] >= own.size
	})
	if lackOf(&r.Spec, useful) != "" || unreadable(&r.Spec) {
		return
	}
	var seats map[types.UID]seat
	if r.gang != nil {
		seats = r.gang.guestSeats()
	}
	// A subgroup's pods beyond its size queue only once those within it have room.
	queued := map[subgroup]int32{}
	for _, pod := range useful {
		if s, named := seats[pod.UID]; named && pod.waits() && r.gang.seats[s] == "" {
			queued[subgroupOf(&r.Spec, pod.Pod)]++
		}
	}
	for _, pod := range those(useful, (*guest).waits) {
		own := subgroupOf(&r.Spec, pod.Pod)
		if _, named := seats[pod.UID]; !named && (own.size <= 1 || queued[own] == 0) {
			p.about(r.last, pod.last)(ItSettles, "pod %s waits for no room, although its group is complete", pod.Name)
			return
		}
	}
}

// unreadable reports whether a spec has a selector that cannot be read.
func unreadable(spec *scheduling.PodGroupSpec) bool {
	return slices.ContainsFunc(spec.SubGroupPolicy, func(policy scheduling.SubGroupPolicySpec) bool {
		_, err := metav1.LabelSelectorAsSelector(policy.LabelSelector)
		return err != nil
	})
}

func (p *podGroups) checkStatusAtRest(r restingGroup) {
	status := r.Status
	said := [...]int32{status.Running, status.Succeeded, status.Failed}
	counted := [...]int32{
		r.count(inPhase(corev1.PodRunning)),
		r.count(inPhase(corev1.PodSucceeded)),
		r.count(inPhase(corev1.PodFailed)),
	}
	waits := status.Phase == scheduling.PodGroupPending || r.count((*guest).waits) > 0
	switch report := p.about(r.last); {
	case said != counted:
		report(ItSettles, "group %s counts %d running, succeeded and failed pods, and has %d", r.Name, said, counted)
	case !slices.Contains(r.phases(), status.Phase):
		report(
			ItSettles,
			"group %s stays in the phase %q, and should be in one of %q",
			r.Name,
			status.Phase,
			r.phases(),
		)
	case waits && causeOf(r.PodGroup) == "":
		report(ItSaysWhy, "group %s waits, and gives no cause", r.Name)
	}
}

func causeOf(group *scheduling.PodGroup) string {
	for _, c := range group.Status.Conditions {
		if c.Type == scheduling.PodGroupUnschedulableType && c.Status == corev1.ConditionTrue {
			return c.Message
		}
	}
	return ""
}

// phases are those that a group's pods and its Gang justify.
func (r restingGroup) phases() []scheduling.PodGroupPhase {
	running := r.count((*guest).runs)
	started := running + r.count((*guest).ended)
	enough := started >= max(1, r.Spec.MinMember)
	switch {
	case enough && running > 0:
		return []scheduling.PodGroupPhase{scheduling.PodGroupRunning}
	case enough && r.count((*guest).active) == 0:
		return []scheduling.PodGroupPhase{scheduling.PodGroupCompleted}
	case r.gang == nil && unreadable(&r.Spec):
		return []scheduling.PodGroupPhase{scheduling.PodGroupPending, scheduling.PodGroupUnknown}
	case running > 0 || r.gang == nil:
		return []scheduling.PodGroupPhase{scheduling.PodGroupUnknown}
	case r.gang.Status.AdmittedAt != nil:
		return []scheduling.PodGroupPhase{scheduling.PodGroupInqueue}
	default:
		return []scheduling.PodGroupPhase{scheduling.PodGroupPending}
	}
}
