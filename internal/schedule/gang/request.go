package gang

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
)

// PodSet describes, for Request, members that are like a sample. It changes the sample.
func PodSet(name string, sample *corev1.Pod, members, required intset.Set) v1alpha1.PodSet {
	enrol(sample, "", Seat{})
	set := v1alpha1.PodSet{
		Name:     name,
		Template: corev1.PodTemplateSpec{ObjectMeta: sample.ObjectMeta, Spec: sample.Spec},
		Members:  members.String(),
		Required: required.String(),
	}
	Annotate(&set, name, sample.Annotations)
	return set
}

// Seconds converts an expected duration.
func Seconds(seconds float64) int32 { return int32(min(math.Ceil(seconds), math.MaxInt32)) }

// Request brings the job's Gang to what the job wants. A new Gang waits for the dry runs of its pods.
func (m *Membership) Request(owner tracking.Owner, spec v1alpha1.GangSpec) []plan.Effect {
	effects := m.DeleteEarlier()
	mayCreate := m.Absent() && m.BackOffEnd().IsZero() && !m.awaitsEarlierPods(spec)
	if !mayCreate && m.roster == nil {
		return effects
	}
	spec = m.completed(spec)
	spec.NeverEvicts = samplesNeverEvict(spec.PodSets)
	dryRuns, allJudged := m.judgeAll(spec)
	effects = append(effects, dryRuns...)
	spec.NeverEvicts = spec.NeverEvicts || m.classesNeverEvict(spec.PodSets)
	switch {
	case !allJudged:
		return effects
	case mayCreate:
		return append(effects, plan.Gangs.Create(markHardRules(m.newGang(owner, spec))))
	case equality.Semantic.DeepEqual(spec, m.roster.Gang.Spec):
		return effects
	default:
		edited := *m.roster.Gang
		edited.Spec = spec
		return append(effects, plan.Gangs.Update(markHardRules(&edited)))
	}
}

// completed adds what follows from the job, its ticket and its pod sets.
func (m *Membership) completed(spec v1alpha1.GangSpec) v1alpha1.GangSpec {
	spec.QueuedAt = m.job.GetCreationTimestamp()
	spec.Refusals = m.ticket.Refusals
	spec.EvictionChain = m.ticket.EvictionChain
	spec.TakeBacks = int32(m.ticket.TakeBacks)
	if m.roster != nil {
		spec.TakeBacks = m.roster.Gang.Spec.TakeBacks
	}
	if m.placed() || m.holdsSums() {
		// Room that was given under one queue's limit and priority must not move to another's.
		spec.Queue = m.roster.Gang.Spec.Queue
		spec.PriorityClassName = m.roster.Gang.Spec.PriorityClassName
	}
	if m.holdsSums() {
		group := *spec.Group
		group.Sums = lesser(SumsOf(m.roster.Gang), fit.AmountsOf(group.Sums)).List()
		spec.Group = &group
	}
	spec.PodSets = slices.Clone(spec.PodSets)
	for i, set := range spec.PodSets {
		spec.PodSets[i].Requests = m.ticket.Sizes[set.Name]
		spec.Size += int32(Members(set.Members).Len())
		spec.Minimum += int32(Members(set.Required).Len())
	}
	return spec
}

func (m *Membership) holdsSums() bool { return m.roster != nil && m.roster.Status.HoldsSums }

// lesser returns the smaller amount of each resource that both have.
func lesser(a, b fit.Amounts) fit.Amounts { return a.Beyond(a.Beyond(b)) }

func (m *Membership) newGang(owner tracking.Owner, spec v1alpha1.GangSpec) *v1alpha1.Gang {
	annotations := map[string]string{leaderAnnotation: m.snapshot.Leader}
	if m.ticket.DefaultQueue != "" {
		annotations[defaultQueueAnnotation] = m.ticket.DefaultQueue
	}
	return &v1alpha1.Gang{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       m.job.GetNamespace(),
			Name:            m.name(),
			Finalizers:      []string{tracking.Finalizer},
			Annotations:     annotations,
			OwnerReferences: []metav1.OwnerReference{owner.Reference(m.job)},
		},
		Spec: spec,
	}
}
