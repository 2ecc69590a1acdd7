package jobflow

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	flow "volcano.sh/apis/pkg/apis/flow/v1alpha1"

	"muster.dev/muster/internal/kinds/volcanojob"
)

// mergeKeys is a JobSpec with the keys by which its lists merge. Volcano's type has none.
type mergeKeys struct {
	volcano.JobSpec `json:",inline"`

	Tasks   []volcano.TaskSpec   `json:"tasks" patchStrategy:"merge" patchMergeKey:"name"`
	Volumes []volcano.VolumeSpec `json:"volumes" patchStrategy:"merge" patchMergeKey:"mountPath"`
}

// specOf lays a step's patch over its template, as a strategic merge patch.
func specOf(step flow.Flow, template *flow.JobTemplate) (volcano.JobSpec, error) {
	if step.Patch == nil {
		return template.Spec, nil
	}
	converter := runtime.DefaultUnstructuredConverter
	base, baseErr := converter.ToUnstructured(withTaskNames(template.Spec))
	patch, patchErr := converter.ToUnstructured(withTaskNames(withoutDefaults(step.Patch.JobSpec)))
	if err := errors.Join(baseErr, patchErr); err != nil {
		return volcano.JobSpec{}, err
	}
	dropNulls(base)
	dropNulls(patch)
	merged, err := strategicpatch.StrategicMergeMapPatch(base, patch, mergeKeys{})
	if err != nil {
		return volcano.JobSpec{}, fmt.Errorf("its patch does not fit the template: %w", err)
	}
	var spec volcano.JobSpec
	err = converter.FromUnstructured(merged, &spec)
	return spec, err
}

// withoutDefaults takes out what the CRD fills into every patch, and would so put over the template's own values.
func withoutDefaults(patch volcano.JobSpec) volcano.JobSpec {
	defaults := volcanojob.WithDefaults(&volcano.Job{}).Spec
	if patch.Queue == defaults.Queue {
		patch.Queue = ""
	}
	if patch.MaxRetry == defaults.MaxRetry {
		patch.MaxRetry = 0
	}
	return patch
}

// withTaskNames gives each task the name that it would have in a job, since tasks merge by that.
func withTaskNames(spec volcano.JobSpec) *volcano.JobSpec {
	named := volcanojob.WithDefaults(&volcano.Job{Spec: spec}).Spec.Tasks
	spec.Tasks = slices.Clone(spec.Tasks)
	for i := range spec.Tasks {
		spec.Tasks[i].Name = named[i].Name
	}
	return &spec
}

// dropNulls removes what Go writes for a required field that is not set. In a patch, a null would delete the field.
func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			if field == nil {
				delete(value, key)
			}
			dropNulls(field)
		}
	case []any:
		for _, item := range value {
			dropNulls(item)
		}
	}
}
