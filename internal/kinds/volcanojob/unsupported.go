package volcanojob

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"

	"muster.dev/muster/internal/kinds/volcanojob/plugins"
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

// Gaps returns those of a job that has its defaults.
func Gaps(job *volcano.Job) (gaps []Gap) {
	note := func(applies, hard bool, field, problem string) {
		if applies {
			gaps = append(gaps, Gap{Field: field, Problem: problem, Hard: hard})
		}
	}
	topology := func(field string, t *volcano.NetworkTopologySpec) {
		note(
			t != nil,
			t != nil && t.Mode != volcano.SoftNetworkTopologyMode,
			field,
			"Muster does not place by network topology",
		)
	}
	policies := func(field string, list []volcano.LifecyclePolicy, never ...bus.Event) {
		for _, event := range never {
			note(
				slices.ContainsFunc(
					list,
					func(p volcano.LifecyclePolicy) bool { return slices.Contains(eventsOf(p), event) },
				),
				false,
				field,
				string(event)+" never fires here",
			)
		}
	}
	topology("spec.networkTopology", job.Spec.NetworkTopology)
	policies("spec.policies", job.Spec.Policies, bus.JobUpdatedEvent)
	for i, t := range job.Spec.Tasks {
		field := fmt.Sprintf("spec.tasks[%d].", i)
		pod := &t.Template.Spec
		if t.PartitionPolicy != nil {
			topology(field+"partitionPolicy.networkTopology", t.PartitionPolicy.NetworkTopology)
		}
		policies(field+"policies", t.Policies, bus.JobUpdatedEvent, bus.JobUnknownEvent)
		note(
			t.TopologyPolicy != "" && t.TopologyPolicy != volcano.None,
			t.TopologyPolicy != volcano.BestEffort,
			field+"topologyPolicy",
			"Muster does not place by NUMA topology",
		)
		note(
			len(pod.ResourceClaims) > 0,
			true,
			field+"template.spec.resourceClaims",
			"Muster does not place gangs with dynamic resource claims",
		)
		note(
			hasPreferences(pod),
			false,
			field+"template.spec",
			"Muster packs gangs tightly, and does not weigh preferred affinity or ScheduleAnyway spread",
		)
	}
	for _, key := range schedulerAnnotations {
		note(job.Annotations[key] != "", false, "metadata.annotations."+key, "only Volcano's scheduler reads this")
	}
	for _, warning := range plugins.Of(job).Warnings {
		note(true, false, warning.Field, warning.Detail)
	}
	return gaps
}

func hasPreferences(pod *corev1.PodSpec) bool {
	a := ptr.Deref(pod.Affinity, corev1.Affinity{})
	return len(ptr.Deref(a.NodeAffinity, corev1.NodeAffinity{}).PreferredDuringSchedulingIgnoredDuringExecution) > 0 ||
		len(ptr.Deref(a.PodAffinity, corev1.PodAffinity{}).PreferredDuringSchedulingIgnoredDuringExecution) > 0 ||
		len(
			ptr.Deref(a.PodAntiAffinity, corev1.PodAntiAffinity{}).PreferredDuringSchedulingIgnoredDuringExecution,
		) > 0 ||
		slices.ContainsFunc(
			pod.TopologySpreadConstraints,
			func(c corev1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == corev1.ScheduleAnyway },
		)
}
