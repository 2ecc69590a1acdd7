package admission

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/queues"
)

// IgnoredField is a field that is set on a queue, and that Muster does not honour.
type IgnoredField struct{ Path, Because string }

// IgnoredFields returns those of a queue.
func IgnoredFields(q *scheduling.Queue) (fields []IgnoredField) {
	note := func(path string, isSet bool, because string) {
		if isSet {
			fields = append(fields, IgnoredField{Path: path, Because: because})
		}
	}
	spec := q.Spec
	const oneCluster = "all queues are for pods on this one cluster"
	note("spec.type", spec.Type != "", oneCluster)
	note("spec.extendClusters", len(spec.ExtendClusters) > 0, oneCluster)
	if q.Name != queues.Root {
		return fields
	}
	const wholeCluster = "the root always has the whole cluster, so set amounts on the queues below it"
	note("spec.capability", len(spec.Capability) > 0, wholeCluster)
	note("spec.deserved", len(spec.Deserved) > 0, wholeCluster)
	note("spec.guarantee", len(spec.Guarantee.Resource) > 0, wholeCluster)
	note("spec.parent", spec.Parent != "", "the root is the top of the tree")
	return fields
}

// UnknownAnnotations has a clause for each annotation of a queue that looks like Muster's, and is not.
func UnknownAnnotations(q *scheduling.Queue) (clauses []string) {
	if plan.Unreadable(q) != "" {
		return nil
	}
	settings := []string{
		queues.EvictAnnotation,
		queues.MinRuntimeAnnotation,
		queues.NamespacesAnnotation,
		queues.AutoscaleAnnotation,
		queues.NodeDeadlineAnnotation,
	}
	known := append([]string{problemsAnnotation, commandAnnotation}, settings...)
	for _, key := range slices.Sorted(maps.Keys(q.Annotations)) {
		if strings.HasPrefix(key, "muster.dev/") && !slices.Contains(known, key) {
			const format = "Muster does not know the annotation %s; a queue may have %s"
			clauses = append(clauses, fmt.Sprintf(format, key, strings.Join(settings, ", ")))
		}
	}
	return clauses
}

// ProblemsOf returns what is wrong with a queue, given its node in a tree.
func ProblemsOf(q *scheduling.Queue, node *queues.Queue) []string {
	if cause := plan.Unreadable(q); cause != "" {
		return []string{cause + ", so the queue admits nothing"}
	}
	return node.Problems
}

const (
	// problemsAnnotation has the warnings that were last given, one on a line. A Queue's status has no field for them.
	problemsAnnotation = "muster.dev/problems"
	notHonoured        = "NotHonoured"
	// A problem may quote an annotation of any length, and there may be one for each of any number of resources.
	mostWarnings, longestWarning = 16, 400
)

// reportProblems warns when the problems have changed, and so writes nothing at rest.
func reportProblems(q *scheduling.Queue, node *queues.Queue) []plan.Effect {
	var warnings []plan.Event
	var lines []string
	warn := func(reason, message string) {
		if len(warnings) < mostWarnings {
			message = fmt.Sprintf("%.*s", longestWarning, message)
			warnings = append(warnings, plan.Warning(q, reason, message))
			lines = append(lines, message)
		}
	}
	for _, problem := range ProblemsOf(q, node) {
		warn(string(tracking.BadQueue), problem)
	}
	for _, field := range IgnoredFields(q) {
		warn(notHonoured, "Muster does not honour "+field.Path+": "+field.Because)
	}
	switch text := strings.Join(lines, "\n"); text {
	case q.Annotations[problemsAnnotation]:
		return nil
	case "":
		return []plan.Effect{annotateQueue(q, problemsAnnotation, nil)}
	default:
		return []plan.Effect{annotateQueue(q, problemsAnnotation, text).Announcing(warnings...)}
	}
}
