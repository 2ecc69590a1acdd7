package gang

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	defaults "k8s.io/kubernetes/pkg/apis/core/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
)

// A refused dry run is repeated soon while its Gang is new, since a new namespace lacks its service account.
const (
	firstDryRunRetry   = 100 * time.Millisecond
	longestDryRunRetry = 15 * time.Second
)

var limitRangesByNamespace = plan.LimitRanges.IndexBy(func(r *corev1.LimitRange) []string {
	return []string{r.Namespace}
})

// Quotas files ResourceQuotas by their namespace.
var Quotas = plan.Quotas.IndexBy(func(q *corev1.ResourceQuota) []string { return []string{q.Namespace} })

// retriesDryRun is false for a gang that only waits for its turn, so that a long line under a full quota is idle.
func retriesDryRun(g *v1alpha1.Gang) bool {
	refused := slices.ContainsFunc(g.Spec.PodSets, func(set v1alpha1.PodSet) bool { return set.Refusal != "" })
	return refused && g.Status.PlacedAt == nil && tracking.Reason(g.Status.Reason) != tracking.Queued
}

// NextDryRun is when to ask again whether the server takes the job's pods, or zero. No watch tells of a policy's end.
func (m *Membership) NextDryRun() time.Time {
	if m.roster == nil || !retriesDryRun(m.roster.Gang) {
		return time.Time{}
	}
	age := m.snapshot.Now.Sub(m.roster.Gang.CreationTimestamp.Time)
	return m.snapshot.Now.Add(min(max(age/2, firstDryRunRetry), longestDryRunRetry))
}

// judgeAll leaves the sets of a PodGroup as they are, since those come from pods that the server has stored.
func (m *Membership) judgeAll(spec v1alpha1.GangSpec) (dryRuns []plan.Effect, allJudged bool) {
	allJudged = true
	if spec.Group != nil {
		return nil, allJudged
	}
	for i := range spec.PodSets {
		more, judged := m.judge(&spec.PodSets[i])
		dryRuns = append(dryRuns, more...)
		allJudged = allJudged && judged
	}
	return dryRuns, allJudged
}

// judge replaces a set's sample pod by what the API server would store. It returns the dry run that
// this calls for, if any, and reports whether the set has a template to go by meanwhile.
func (m *Membership) judge(set *v1alpha1.PodSet) (dryRuns []plan.Effect, judged bool) {
	sample := &corev1.Pod{ObjectMeta: set.Template.ObjectMeta, Spec: set.Template.Spec}
	hash := m.hashOf(sample)
	// The name of the real pod may still be that of its predecessor.
	sample.Name = fmt.Sprintf("%s-dry-run-%s", m.prefix(), hash)
	answer, answered := m.snapshot.DryRuns[plan.Pods.Ref(sample)]
	stored := m.Set(set.Name)
	if stored != nil {
		set.Template = stored.Template
		set.SampleHash = stored.SampleHash
		set.Refusal = stored.Refusal
		set.RefusedAt = stored.RefusedAt
		set.RefusedUnder = stored.RefusedUnder
	}
	switch {
	case stored != nil && m.isCurrent(stored, hash):
		return nil, true
	case !answered:
		return []plan.Effect{plan.Pods.DryRun(sample)}, stored != nil
	case answer.Object != nil:
		set.Template = fit.TemplateOf(answer.Object.(*corev1.Pod))
		set.Refusal = ""
		set.RefusedAt = nil
		set.RefusedUnder = ""
	case stored == nil || !m.placed():
		m.noteRefusedDryRun(set, sample, hash, answer.Refusal)
	}
	set.SampleHash = hash
	return nil, true
}

func (m *Membership) isCurrent(stored *Set, hash string) bool {
	if m.placed() {
		// An earlier release made no dry runs. The real pods are checked all the same.
		return stored.SampleHash == hash || stored.SampleHash == ""
	}
	return stored.SampleHash == hash && (stored.Refusal == "" || !retriesDryRun(m.roster.Gang))
}

func (m *Membership) noteRefusedDryRun(set *v1alpha1.PodSet, sample *corev1.Pod, hash, refusal string) {
	set.RefusedUnder = ""
	if view := m.snapshot.View; FullQuota(refusal) && view.Listed(plan.Quotas.Resource) {
		set.RefusedUnder = VersionsOf(Quotas.Find(view, sample.Namespace))
	}
	if set.SampleHash == hash && !m.rewords(set, refusal) {
		return
	}
	set.Refusal = shortened(refusal)
	set.RefusedAt = new(metav1.NewTime(m.snapshot.Now.Truncate(time.Second)))
	defaulted := sample.DeepCopy()
	defaults.SetObjectDefaults_Pod(defaulted)
	set.Template = fit.TemplateOf(defaulted)
}

// rewords is seldom true, because a refusal may quote a counter or a request's ID, and each write starts a dry run.
func (m *Membership) rewords(set *v1alpha1.PodSet, refusal string) bool {
	if set.RefusedAt == nil || FullQuota(set.Refusal) != FullQuota(refusal) {
		return true
	}
	aged := m.snapshot.Now.Sub(set.RefusedAt.Time) >= tracking.Patience
	return aged && !FullQuota(refusal) && shortened(refusal) != set.Refusal
}

// VersionsOf changes whenever one of the quotas does.
func VersionsOf(quotas []*corev1.ResourceQuota) string {
	var versions []string
	for _, quota := range quotas {
		versions = append(versions, quota.ResourceVersion)
	}
	return strings.Join(versions, ",")
}

// FullQuota reports whether a refusal says that a ResourceQuota has no room.
func FullQuota(refusal string) bool {
	return tracking.Blocker{Message: refusal}.Cause() == tracking.QuotaExceeded
}

// hashOf covers what decides where a pod fits, and the LimitRanges that would add to that.
func (m *Membership) hashOf(sample *corev1.Pod) string {
	template := fit.TemplateOf(sample)
	template.Spec.RuntimeClassName = sample.Spec.RuntimeClassName
	// A template always encodes, and sorts its maps as it does. Writing to a hash cannot fail.
	data, _ := template.Marshal()
	hash := fnv.New32a()
	_, _ = hash.Write(data)
	if view := m.snapshot.View; view.Listed(plan.LimitRanges.Resource) {
		for _, limits := range limitRangesByNamespace.Find(view, sample.Namespace) {
			_, _ = hash.Write([]byte(limits.ResourceVersion))
		}
	}
	return fmt.Sprintf("%08x", hash.Sum32())
}
