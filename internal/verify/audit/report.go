package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/api/v1alpha1"
)

// shownPerRule keeps a report short. The first findings are the ones to read: later ones often follow from them.
const shownPerRule = 2

// Report says how often each fault fired, what was found, and the verdict.
func Report(h *History, found []Finding) string {
	fired := map[string]int{}
	for _, fault := range h.Faults {
		fired[fault.Name]++
	}
	lines := []string{"Faults fired: " + Tally(fired)}
	broken := map[Rule]int{}
	limits := map[Rule]int{}
	for _, f := range found {
		counts := limits
		if f.Broken() {
			counts = broken
		}
		counts[f.Rule]++
		if f.Broken() && counts[f.Rule] <= shownPerRule {
			lines = append(lines, f.String())
		}
	}
	if len(limits) > 0 {
		lines = append(lines, "Inherent limits met: "+Tally(limits))
	}
	return strings.Join(append(lines, Verdict(h, found)), "\n")
}

// Verdict is the last line of a Report.
func Verdict(h *History, found []Finding) string {
	broken := map[Rule]int{}
	for _, f := range those(found, Finding.Broken) {
		broken[f.Rule]++
	}
	verdict := "every promise held"
	switch {
	case len(broken) > 0:
		verdict = "BROKEN: " + Tally(broken)
	case !h.End.Settled:
		verdict = "every promise of safety held; the run ended too early to check liveness"
	}
	return fmt.Sprintf("Audit of %d writes: %s", len(h.Writes), verdict)
}

// Tally lists counts by name.
func Tally[K ~string](counts map[K]int) string {
	if len(counts) == 0 {
		return "none"
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s (%d)", name, counts[name]))
	}
	return strings.Join(parts, "; ")
}

func (f Finding) String() string {
	text := string(f.Rule) + ": " + f.Message
	if f.Broken() {
		text = "Broken " + text
	}
	for _, w := range slices.SortedStableFunc(slices.Values(f.Evidence), compareWrites) {
		text += "\n  " + w.String()
	}
	return text
}

func (w *Write) String() string {
	facts := []string{fmt.Sprintf("#%s %s %s", w.Object.GetResourceVersion(), w.Change, w.Resource.Ref(w.Object))}
	switch obj := w.Object.(type) {
	case *corev1.Pod:
		facts = append(facts, podFacts(obj)...)
	case *batchv1.Job:
		facts = append(facts, jobFacts(obj)...)
	case *volcano.Job:
		s := obj.Status
		counts := fmt.Sprintf("succeeded %d, failed %d, retries %d", s.Succeeded, s.Failed, s.RetryCount)
		facts = append(facts, fmt.Sprintf("%s (%s)", s.State.Phase, s.State.Reason), counts)
	case *grpcv1.LoadTest:
		facts = append(facts, fmt.Sprintf("%s (%s)", obj.Status.State, obj.Status.Message))
	case *scheduling.PodGroup:
		facts = append(facts, fmt.Sprintf("%s, minimum %d", cmp.Or(obj.Status.Phase, "no phase"), obj.Spec.MinMember))
	case *v1alpha1.Gang:
		facts = append(facts, fmt.Sprintf("%s (%s)", obj.Status.State, obj.Status.Reason))
		facts = append(facts, gangFacts(obj.Status)...)
	}
	if w.Object.GetDeletionTimestamp() != nil {
		facts = append(facts, "deleted")
	}
	return strings.Join(facts, ", ")
}

func gangFacts(status v1alpha1.GangStatus) (facts []string) {
	if status.HoldsSums {
		facts = append(facts, "holds its sums")
	}
	for _, set := range status.PodSets {
		facts = append(facts, fmt.Sprintf("%s on %.100s, ungated %t", set.Name, fmt.Sprint(set.Seats), set.Released))
	}
	if claim := status.Claim; claim != nil {
		for _, set := range claim.PodSets {
			facts = append(facts, fmt.Sprintf("claims %s on %.100s", set.Name, fmt.Sprint(set.Seats)))
		}
		var victims []string
		for _, victim := range claim.Victims {
			victims = append(victims, victim.Name+" #"+victim.ResourceVersion+partOf(victim.Members))
		}
		facts = append(facts, fmt.Sprintf("victims %.200s", fmt.Sprint(victims)))
	}
	for _, e := range those(status.Evictions, func(e v1alpha1.Eviction) bool { return !e.Done }) {
		facts = append(facts, fmt.Sprintf("%s by %s%s", e.Cause, e.Claimant, partOf(e.Members)))
	}
	return facts
}

func partOf(members map[string]string) string {
	if len(members) == 0 {
		return ""
	}
	return fmt.Sprintf(" of %.100s", fmt.Sprint(members))
}

func podFacts(pod *corev1.Pod) []string {
	facts := []string{string(pod.Status.Phase)}
	if hasTrackingFinalizer(pod) {
		facts = append(facts, "held")
	}
	if gated(pod) {
		facts = append(facts, "gated")
	} else if node := pinnedNode(pod); node != "" {
		facts = append(facts, "pinned to "+node)
	}
	return facts
}

func jobFacts(job *batchv1.Job) []string {
	listed := uncounted(job)
	facts := []string{fmt.Sprintf("active %d, succeeded %d+%d, failed %d+%d",
		job.Status.Active, job.Status.Succeeded, len(listed.Succeeded), job.Status.Failed, len(listed.Failed))}
	if indexes := job.Status.CompletedIndexes; indexes != "" {
		facts = append(facts, fmt.Sprintf("completed %.60s", indexes))
	}
	for _, c := range job.Status.Conditions {
		if c.Status == corev1.ConditionTrue {
			facts = append(facts, string(c.Type)+" ("+c.Reason+")")
		}
	}
	return facts
}
