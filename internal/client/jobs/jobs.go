// Package jobs finds and changes the jobs on a cluster and in manifests, of all kinds alike.
package jobs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/dynamic"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/workload"
)

// Job is a job as the cluster has it.
type Job struct {
	*unstructured.Unstructured
	Kind  *workload.Kind
	Typed plan.Object
	State workload.State
}

// Of reads a stored object of a kind.
func Of(kind *workload.Kind, obj *unstructured.Unstructured) Job {
	typed := kind.Salvage(obj)
	return Job{Unstructured: obj, Kind: kind, Typed: typed, State: kind.State(typed)}
}

// Title is TYPE/NAME, as the commands take it.
func (j Job) Title() string { return j.Kind.Title(j.GetName()) }

// Reference is the arguments that name the job to a command.
func (j Job) Reference() string { return "-n " + j.GetNamespace() + " " + j.Title() }

// Queue returns "" for a job that is no gang.
func (j Job) Queue() string { return j.Kind.Queue(j.Typed) }

// Managed reports whether the job is Muster's to run.
func (j Job) Managed() bool { return j.Kind.Managed(j.Typed) }

// Query selects jobs. An empty field selects all.
type Query struct {
	Namespace string
	Selector  string
	Kind      *workload.Kind
	Name      string
}

// UsageError is an error in what the user asked for.
type UsageError struct{ error }

func usageError(format string, args ...any) error {
	return UsageError{error: fmt.Errorf(format, args...)}
}

// List returns jobs by namespace and name. A kind that the cluster lacks has none.
func List(ctx context.Context, client dynamic.Interface, query Query) (found []Job, err error) {
	options := metav1.ListOptions{LabelSelector: query.Selector}
	if query.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", query.Name).String()
	}
	for _, definition := range kinds.All.Jobs() {
		kind := definition.Job
		if query.Kind != nil && query.Kind != kind {
			continue
		}
		list, err := client.Resource(kind.GroupVersionResource()).Namespace(query.Namespace).List(ctx, options)
		// The server checks rights first, so to most users a kind without a CRD is forbidden and not missing.
		mayBeAbsent := apierrors.IsForbidden(err) && query.Kind == nil && kind.Resource.IsCustom()
		if apierrors.IsNotFound(err) || mayBeAbsent {
			continue
		}
		if err != nil {
			return nil, err
		}
		for i := range list.Items {
			found = append(found, Of(kind, &list.Items[i]))
		}
	}
	slices.SortStableFunc(found, func(a, b Job) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return found, nil
}

// Find returns the one job that NAME or TYPE/NAME stands for.
func Find(ctx context.Context, client dynamic.Interface, namespace, reference string) (Job, error) {
	query := Query{Namespace: namespace, Name: reference}
	if word, name, typed := strings.Cut(reference, "/"); typed {
		query.Kind = KindNamed(word)
		query.Name = name
		if query.Kind == nil {
			return Job{}, usageError("%q is no type of job; use %s", word, typeNames())
		}
	}
	if query.Name == "" {
		return Job{}, usageError("%q has no name", reference)
	}
	found, err := List(ctx, client, query)
	switch {
	case err != nil:
		return Job{}, err
	case len(found) == 0:
		const missing = "%s was not found in the namespace %s; 'muster list -A' shows all jobs"
		return Job{}, usageError(missing, reference, namespace)
	case len(found) > 1:
		return Job{}, usageError("%s is ambiguous; say %s or %s", reference, found[0].Title(), found[1].Title())
	default:
		return found[0], nil
	}
}

// KindNamed returns nil unless kubectl or Muster knows a kind of job by this word.
func KindNamed(word string) *workload.Kind {
	for _, definition := range kinds.All.Jobs() {
		if definition.Job.IsCalled(word) {
			return definition.Job
		}
	}
	return nil
}

// typeNames lists the values of TYPE, as in "job, vcjob or loadtest".
func typeNames() string {
	var names []string
	for _, definition := range kinds.All.Jobs() {
		names = append(names, definition.Job.Names[0])
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}
