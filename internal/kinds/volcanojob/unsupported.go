package volcanojob

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"

	"muster.dev/muster/internal/kinds/volcanojob/plugins"
	"muster.dev/muster/internal/schedule/gang"
)

// Gap is a field that Muster does not honour.
type Gap struct {
	Field, Problem string
	// Hard is set for a constraint that running the job would break, so that the job waits.
	Hard bool
}

func (g Gap) String() string { return g.Field + ": " + g.Problem }

// schedulerAnnotations are read by plugins of Volcano's scheduler.
var schedulerAnnotations = slices.Concat(
	inheritedAnnotations,
	[]string{"volcano.sh/sla-waiting-time", "sla-waiting-time"},
)

// Gaps returns the fields that Muster does not honour, of a job that has its defaults.
func Gaps(job *volcano.Job) []Gap {
	gaps := policyGaps("spec.policies", job.Spec.Policies, bus.JobUpdatedEvent)
	for i := range job.Spec.Tasks {
		gaps = append(gaps, taskGaps(fmt.Sprintf("spec.tasks[%d].", i), &job.Spec.Tasks[i])...)
	}
	for _, key := range schedulerAnnotations {
		if job.Annotations[key] != "" && key != gang.PreemptableKey {
			field := "metadata.annotations." + key
			gaps = append(gaps, Gap{Field: field, Problem: "only Volcano's scheduler reads this"})
		}
	}
	for _, warning := range plugins.Of(job).Warnings {
		gaps = append(gaps, Gap{Field: warning.Field, Problem: warning.Detail})
	}
	return gaps
}

func taskGaps(prefix string, t *volcano.TaskSpec) (gaps []Gap) {
	gaps = policyGaps(prefix+"policies", t.Policies, bus.JobUpdatedEvent, bus.JobUnknownEvent)
	if wantsNUMA(t) {
		gaps = append(gaps, Gap{
			Field:   prefix + "topologyPolicy",
			Problem: "Muster does not place by NUMA topology",
			Hard:    t.TopologyPolicy != volcano.BestEffort,
		})
	}
	if hasPreferences(&t.Template.Spec) {
		gaps = append(gaps, Gap{
			Field:   prefix + "template.spec",
			Problem: "Muster packs gangs tightly, and does not weigh preferred affinity or ScheduleAnyway spread",
		})
	}
	return gaps
}

func wantsNUMA(t *volcano.TaskSpec) bool {
	return t.TopologyPolicy != "" && t.TopologyPolicy != volcano.None
}

func policyGaps(field string, policies []volcano.LifecyclePolicy, neverFired ...bus.Event) (gaps []Gap) {
	for _, event := range neverFired {
		names := func(policy volcano.LifecyclePolicy) bool { return slices.Contains(eventsOf(policy), event) }
		if slices.ContainsFunc(policies, names) {
			gaps = append(gaps, Gap{Field: field, Problem: string(event) + " never fires here"})
		}
	}
	return gaps
}

func hasPreferences(pod *corev1.PodSpec) bool {
	affinity := ptr.Deref(pod.Affinity, corev1.Affinity{})
	nodes := ptr.Deref(affinity.NodeAffinity, corev1.NodeAffinity{})
	near := ptr.Deref(affinity.PodAffinity, corev1.PodAffinity{})
	apart := ptr.Deref(affinity.PodAntiAffinity, corev1.PodAntiAffinity{})
	soft := func(c corev1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == corev1.ScheduleAnyway }
	return len(nodes.PreferredDuringSchedulingIgnoredDuringExecution) > 0 ||
		len(near.PreferredDuringSchedulingIgnoredDuringExecution) > 0 ||
		len(apart.PreferredDuringSchedulingIgnoredDuringExecution) > 0 ||
		slices.ContainsFunc(pod.TopologySpreadConstraints, soft)
}
