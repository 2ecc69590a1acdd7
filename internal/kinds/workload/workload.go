// Package workload is the one shape in which the commands and the metrics see every kind of job.
package workload

import (
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/gang"
)

// Kind is a kind of job.
type Kind struct {
	Resource *plan.Resource
	// Names are what users may call the kind. Muster prints the first.
	Names []string
	View
	// Joins is set for a kind of group. It returns the name of the group that a pod is in, or "".
	Joins func(*corev1.Pod) string
	// Parent is set for a kind that has its pods through other jobs.
	Parent *Parent
	// ManagedBy is the spec.managedBy that hands a job to Muster, or "" if the kind has no such field.
	ManagedBy string

	// Advice says what would help a job, by those reasons for a failure or a wait that only this kind has.
	Advice map[string]string
	// FailedPodAdvice is set if a failed pod is not replaced, and says how to run it again.
	FailedPodAdvice string
	// EstimateField is where a job says how long it will run, or "" if the kind has no such field.
	EstimateField string
	// FailuresAreErrors makes a JUnit report list a failed job as an error.
	FailuresAreErrors bool
}

// View reads and changes the jobs of one kind. Each job that it is given has the Go type of the kind's resource.
// A view embeds Basic, and so needs no other method than State.
type View interface {
	// State returns where the job stands.
	State(job plan.Object) State
	// Managed reports whether the job is Muster's to run.
	Managed(job plan.Object) bool
	// Queue returns "" for a job that is no gang.
	Queue(job plan.Object) string
	// Ticket returns what the job has stored of its gangs, such as its latest eviction.
	Ticket(job plan.Object) gang.Ticket
	// PodSets returns the pods that the job would run.
	PodSets(job plan.Object) []PodSet
	// Problems returns what is wrong with a spec that the API server accepts.
	Problems(job plan.Object) []Problem
	// RetryAt returns the end of the back-off that the job waits for, or a time that has passed.
	RetryAt(job plan.Object, now time.Time) time.Time
	// Prepare edits a manifest so that it can be created. If managed is set, it hands the job to Muster.
	Prepare(manifest *unstructured.Unstructured, managed bool)
	// Suspend returns the request that suspends or resumes the job, or an error if the kind has none.
	Suspend(job plan.Object, suspend bool) (Request, error)
	// Scenario returns the name under which a test report lists the job, or "" for the job's own name.
	Scenario(annotations map[string]string) string
}

// Basic is the View of a kind that has no optional feature.
type Basic struct{}

// Managed implements View.
func (Basic) Managed(plan.Object) bool { return true }

// Queue implements View.
func (Basic) Queue(plan.Object) string { return "" }

// Ticket implements View.
func (Basic) Ticket(plan.Object) gang.Ticket { return gang.Ticket{} }

// PodSets implements View.
func (Basic) PodSets(plan.Object) []PodSet { return nil }

// Problems implements View.
func (Basic) Problems(plan.Object) []Problem { return nil }

// RetryAt implements View.
func (Basic) RetryAt(plan.Object, time.Time) time.Time { return time.Time{} }

// Prepare implements View.
func (Basic) Prepare(*unstructured.Unstructured, bool) {}

// Suspend implements View.
func (Basic) Suspend(plan.Object, bool) (Request, error) {
	return Request{}, errors.New("this kind of job cannot pause; delete it, and submit it again")
}

// Scenario implements View.
func (Basic) Scenario(map[string]string) string { return "" }

// Request is a write with which a user changes a job. It has either Spec, or Resource and Object.
type Request struct {
	// Spec is merged into the job's spec.
	Spec plan.Fields
	// Object is created in Resource.
	Resource *plan.Resource
	Object   plan.Object
}

// Problem is a field that Muster does not take as it is written.
type Problem struct {
	Field  string
	Text   string
	Effect Effect
}

func (p Problem) String() string { return p.Field + ": " + p.Text }

// Effect is what a problem does to its job.
type Effect int

// The effects of a problem.
const (
	// Ignored means that the job runs as if the field were not set.
	Ignored Effect = iota
	// Waits means that the job does not start.
	Waits
	// Fails means that the job fails.
	Fails
)

// Title is TYPE/NAME, as the commands take it.
func (k *Kind) Title(name string) string { return k.Names[0] + "/" + name }

// IsCalled reports whether kubectl or Muster knows the kind by this word.
func (k *Kind) IsCalled(word string) bool {
	group := "." + k.Resource.Group
	qualified := []string{strings.ToLower(k.Resource.Kind) + group, k.Resource.Plural + group}
	return slices.Contains(slices.Concat(k.Names, qualified), strings.ToLower(word))
}

// GroupVersionResource is what a dynamic client needs.
func (k *Kind) GroupVersionResource() schema.GroupVersionResource {
	return k.Resource.GroupVersion().WithResource(k.Resource.Plural)
}

// Decode converts an object to the kind's Go type.
func (k *Kind) Decode(obj *unstructured.Unstructured) (plan.Object, error) {
	typed := k.Resource.New()
	return typed, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, typed)
}

// Salvage is Decode for a stored job. If the spec is malformed, it is dropped and the job is marked as unreadable.
func (k *Kind) Salvage(obj *unstructured.Unstructured) plan.Object {
	typed, err := k.Decode(obj)
	if err == nil {
		return typed
	}
	obj = obj.DeepCopy()
	delete(obj.Object, "spec")
	typed, _ = k.Decode(obj)
	plan.MarkUnreadable(typed, err)
	return typed
}
