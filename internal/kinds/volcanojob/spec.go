package volcanojob

import (
	"cmp"
	"fmt"
	"slices"

	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"
)

const defaultMaxRetry = 3

// WithDefaults returns the job as Volcano's webhook would have stored it. It shares the templates with job.
func WithDefaults(job *volcano.Job) *volcano.Job {
	full := *job
	spec := &full.Spec
	spec.Queue = cmp.Or(spec.Queue, scheduling.DefaultQueue)
	spec.MaxRetry = cmp.Or(spec.MaxRetry, defaultMaxRetry)
	spec.Tasks = slices.Clone(spec.Tasks)
	for i := range spec.Tasks {
		t := &spec.Tasks[i]
		t.Name = cmp.Or(t.Name, fmt.Sprint(volcano.DefaultTaskSpec, i))
		t.MaxRetry = cmp.Or(t.MaxRetry, defaultMaxRetry)
		t.MinAvailable = cmp.Or(t.MinAvailable, new(defaultMinimum(t)))
	}
	spec.MinAvailable = cmp.Or(spec.MinAvailable, int32(sumOfTaskMinimums(spec)))
	return &full
}

func defaultMinimum(t *volcano.TaskSpec) int32 {
	if p := t.PartitionPolicy; p != nil && p.MinPartitions > 0 {
		return p.MinPartitions * p.PartitionSize
	}
	return t.Replicas
}

// Size is the number of a job's pods.
func Size(spec *volcano.JobSpec) (sum int) {
	for _, t := range spec.Tasks {
		sum += max(0, int(t.Replicas))
	}
	return sum
}

func sumOfTaskMinimums(spec *volcano.JobSpec) (sum int) {
	for _, t := range spec.Tasks {
		sum += int(*t.MinAvailable)
	}
	return sum
}

// taskMinimumsApply is Volcano's rule for when the tasks' own minAvailable count.
func taskMinimumsApply(spec *volcano.JobSpec) bool {
	return int(spec.MinAvailable) >= sumOfTaskMinimums(spec)
}

func partitionSize(t *volcano.TaskSpec) int {
	if t.PartitionPolicy == nil {
		return 1
	}
	return max(1, int(t.PartitionPolicy.PartitionSize))
}
