package topology

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"muster.dev/muster/api/v1alpha1"
)

// Kueue's annotations of a pod template.
const (
	requiredKey      = "kueue.x-k8s.io/podset-required-topology"
	preferredKey     = "kueue.x-k8s.io/podset-preferred-topology"
	unconstrainedKey = "kueue.x-k8s.io/podset-unconstrained-topology"
	groupKey         = "kueue.x-k8s.io/podset-group-name"
	sliceLevelKey    = "kueue.x-k8s.io/podset-slice-required-topology"
	sliceSizeKey     = "kueue.x-k8s.io/podset-slice-size"
	slicingsKey      = "kueue.x-k8s.io/podset-slice-required-topology-constraints"
)

const (
	mostSlicings = 3
	// longestValue is above that of the longest valid list of slicings.
	longestValue = 2048
)

// AnnotationKeys are all that FromAnnotations reads.
var AnnotationKeys = []string{
	requiredKey, preferredKey, unconstrainedKey, groupKey, sliceLevelKey, sliceSizeKey, slicingsKey,
}

// AnnotationError is an annotation that makes no sense. The API server checks none of them.
type AnnotationError struct{ Key, Problem string }

func (e *AnnotationError) Error() string { return "the annotation " + e.Key + " " + e.Problem }

func invalid(key, format string, args ...any) *AnnotationError {
	return &AnnotationError{Key: key, Problem: fmt.Sprintf(format, args...)}
}

// FromAnnotations returns the rules of a pod set, the widest first.
func FromAnnotations(set string, annotations map[string]string) ([]v1alpha1.TopologyRule, *AnnotationError) {
	for _, key := range AnnotationKeys {
		if len(annotations[key]) > longestValue {
			return nil, invalid(key, "is longer than %d characters", longestValue)
		}
	}
	rules, err := wholeSetRules(set, annotations)
	if err != nil {
		return nil, err
	}
	slicings, err := slicingsOf(annotations)
	if err != nil {
		return nil, err
	}
	for i, s := range slicings {
		scope := fmt.Sprintf("slices-%d/%s", i+1, set)
		rules = append(rules, v1alpha1.TopologyRule{Scope: scope, SliceSize: s.Size, Required: true, Label: s.Topology})
	}
	return rules, nil
}

func wholeSetRules(set string, annotations map[string]string) ([]v1alpha1.TopologyRule, *AnnotationError) {
	isUnset := func(key string) bool { return !has(annotations, key) }
	keys := slices.DeleteFunc([]string{requiredKey, preferredKey, unconstrainedKey}, isUnset)
	if len(keys) > 1 {
		return nil, invalid(keys[0], "cannot go with %s", keys[1])
	}
	if _, err := strconv.ParseBool(annotations[unconstrainedKey]); err != nil && has(annotations, unconstrainedKey) {
		return nil, invalid(
			unconstrainedKey,
			"is %.64q, which is neither true nor false",
			annotations[unconstrainedKey],
		)
	}
	group := annotations[groupKey]
	if len(keys) == 0 || keys[0] == unconstrainedKey {
		if group != "" {
			return nil, invalid(groupKey, "needs a required or a preferred level beside it")
		}
		return nil, nil
	}
	rule := v1alpha1.TopologyRule{Scope: "set/" + set, Required: keys[0] == requiredKey, Label: annotations[keys[0]]}
	if len(content.IsLabelValue(group)) > 0 {
		return nil, invalid(groupKey, "is %.64q, which is no valid name", group)
	}
	if group != "" {
		rule.Scope = "group/" + group
	}
	return []v1alpha1.TopologyRule{rule}, checkLevel(keys[0], rule.Label)
}

func has(annotations map[string]string, key string) bool {
	_, set := annotations[key]
	return set
}

func checkLevel(key, level string) *AnnotationError {
	if len(content.IsLabelKey(level)) > 0 {
		return invalid(key, "names the level %.64q, which is not the key of a label", level)
	}
	return nil
}

type slicing struct {
	Topology string `json:"topology"`
	Size     int32  `json:"size"`
}

func slicingsOf(annotations map[string]string) ([]slicing, *AnnotationError) {
	hasLevel := has(annotations, sliceLevelKey)
	switch {
	case hasLevel && !has(annotations, sliceSizeKey):
		return nil, invalid(sliceLevelKey, "needs %s beside it", sliceSizeKey)
	case !hasLevel && has(annotations, sliceSizeKey):
		return nil, invalid(sliceSizeKey, "needs %s beside it", sliceLevelKey)
	case hasLevel && has(annotations, slicingsKey):
		return nil, invalid(slicingsKey, "cannot go with %s", sliceLevelKey)
	case has(annotations, slicingsKey):
		return parseSlicings(annotations[slicingsKey])
	case !hasLevel:
		return nil, nil
	}
	size, err := strconv.ParseInt(strings.TrimSpace(annotations[sliceSizeKey]), 10, 32)
	if err != nil || size < 1 {
		return nil, invalid(sliceSizeKey, "is %.64q, which is not a number of pods", annotations[sliceSizeKey])
	}
	only := slicing{Topology: annotations[sliceLevelKey], Size: int32(size)}
	return []slicing{only}, checkLevel(sliceLevelKey, only.Topology)
}

func parseSlicings(text string) (slicings []slicing, _ *AnnotationError) {
	if err := json.Unmarshal([]byte(text), &slicings); err != nil {
		return nil, invalid(slicingsKey, "is not a JSON list of {topology, size}: %v", err)
	}
	if len(slicings) == 0 || len(slicings) > mostSlicings {
		return nil, invalid(slicingsKey, "has %d entries, and must have 1 to %d", len(slicings), mostSlicings)
	}
	for i, s := range slicings {
		if s.Size < 1 || (i > 0 && slicings[i-1].Size%s.Size != 0) {
			return nil, invalid(slicingsKey, "has the size %d; each must be above 0, and divide the one before", s.Size)
		}
		if err := checkLevel(slicingsKey, s.Topology); err != nil {
			return nil, err
		}
	}
	return slicings, nil
}
