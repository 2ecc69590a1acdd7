package workload

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/core/plan"
)

// The categories of a parent that recurs, while none of its jobs is active.
const (
	Scheduled Category = "Scheduled"
	// Invalid means that no run comes until the spec is corrected.
	Invalid Category = "Invalid"
)

// Parent describes a kind whose pods are those of the jobs that it controls. Its State counts those jobs.
type Parent struct {
	// Children is the resource of those jobs.
	Children *plan.Resource
	// Of returns the UID of the parent for which a pod was made, or "".
	Of func(*corev1.Pod) types.UID

	// NextRun is set for a kind that makes a job again and again. It returns a time that has passed if that run is
	// due, and zero if no run is to come.
	NextRun func(parent plan.Object, now time.Time) time.Time

	// Templates and Steps are set for a kind that makes its jobs from other objects. The function that Steps is
	// given returns the template of a name, or nil.
	Templates *plan.Resource
	Steps     func(parent plan.Object, template func(name string) plan.Object) []Step
	// Samples is set for a kind whose Jobs another controller makes. It returns one Job for each template.
	Samples func(parent plan.Object) []Sample
}

// Sample is a Job like those that will be made from one of a parent's templates.
type Sample struct {
	// Field is the path of the template in its parent, and ends in a dot.
	Field string
	Job   *batchv1.Job
}

// Step is a job that a parent will make from a template.
type Step struct {
	// Field is the path of the step in its parent.
	Field    string
	Template string
	// Job is nil if the template is missing, or if Err says what is wrong with the step's patch.
	Job plan.Object
	Err error
}

// Recurs reports whether objects of the kind make jobs on a schedule. They never end, and so are no jobs themselves.
func (k *Kind) Recurs() bool { return k.Parent != nil && k.Parent.NextRun != nil }

// HasSteps reports whether objects of the kind make their jobs from templates.
func (k *Kind) HasSteps() bool { return k.Parent != nil && k.Parent.Steps != nil }
