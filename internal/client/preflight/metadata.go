package preflight

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds"
)

// keysOf returns the labels and annotations of an object, and of all templates within it.
func keysOf(obj manifest.Object) (keys []key) {
	own := holderOf(obj)
	var visit func(field string, value any)
	visit = func(field string, value any) {
		switch value := value.(type) {
		case []any:
			for i, item := range value {
				visit(fmt.Sprintf("%s[%d].", strings.TrimSuffix(field, "."), i), item)
			}
		case map[string]any:
			keys = append(keys, keysIn(field, value, holderAt(field, own))...)
			for _, name := range slices.Sorted(maps.Keys(value)) {
				visit(field+name+".", value[name])
			}
		}
	}
	visit("", obj.Object)
	return keys
}

func holderOf(obj manifest.Object) string {
	gvk := obj.GroupVersionKind()
	switch {
	case gvk == plan.VolcanoJobs.GroupVersionKind:
		return "Volcano Job"
	case kinds.All.Of(gvk) != nil || gvk == plan.Queues.GroupVersionKind:
		return gvk.Kind
	case slices.Contains([]string{"Namespace", "Node", "CronJob", "JobTemplate", podHolder}, gvk.Kind):
		return gvk.Kind
	default:
		return ""
	}
}

// replicatedJob is the field of a JobSet's template of a Job.
var replicatedJob = regexp.MustCompile(`^spec\.replicatedJobs\[\d+\]\.template\.$`)

// holderAt returns the kind of the object that a field describes, within an object whose holder is own.
func holderAt(field, own string) string {
	switch {
	case field == "" || own == "":
		return own
	case field == "spec.jobTemplate." || replicatedJob.MatchString(field):
		return "Job"
	default:
		return podHolder
	}
}

func keysIn(field string, object map[string]any, holder string) (keys []key) {
	metadata, _ := object["metadata"].(map[string]any)
	for _, section := range []string{labels, annotations} {
		entries, _ := metadata[section].(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			keys = append(keys, key{
				name:    name,
				value:   fmt.Sprint(entries[name]),
				field:   field + "metadata." + section,
				section: section,
				holder:  holder,
			})
		}
	}
	return keys
}
