// Package inventory finds the jobs on a cluster, of all kinds at once.
package inventory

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

	"muster.dev/muster/internal/client/workload"
	"muster.dev/muster/internal/core/plan"
)

// Job is a job as the cluster has it.
type Job struct {
	*unstructured.Unstructured
	Kind  *workload.Kind
	Typed plan.Object
	State workload.State
}

// Title is TYPE/NAME, as the commands take it.
func (j Job) Title() string { return j.Kind.Title(j.GetName()) }

// Reference is the arguments that name the job to a command.
func (j Job) Reference() string { return "-n " + j.GetNamespace() + " " + j.Title() }

// Query selects jobs.
type Query struct {
	// Namespace is empty for all.
	Namespace, Selector string
	// Kind is nil for all.
	Kind *workload.Kind
	Name string
}

// Miss is an error in what the user asked for.
type Miss struct{ error }

// List returns jobs by namespace and name. A kind that the cluster lacks has none.
func List(ctx context.Context, client dynamic.Interface, q Query) (jobs []Job, err error) {
	options := metav1.ListOptions{LabelSelector: q.Selector}
	if q.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", q.Name).String()
	}
	for _, kind := range workload.Kinds {
		if q.Kind != nil && q.Kind != kind {
			continue
		}
		list, err := client.Resource(kind.GroupVersionResource()).Namespace(q.Namespace).List(ctx, options)
		// Rights are checked first, so a kind that is absent is also forbidden to most users.
		if apierrors.IsNotFound(err) ||
			(apierrors.IsForbidden(err) && q.Kind == nil && kind.Resource != plan.Jobs.Resource) {
			continue
		} else if err != nil {
			return nil, err
		}
		for i := range list.Items {
			typed := kind.Salvage(&list.Items[i])
			jobs = append(jobs, Job{Unstructured: &list.Items[i], Kind: kind, Typed: typed, State: kind.State(typed)})
		}
	}
	slices.SortStableFunc(jobs, func(a, b Job) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return jobs, nil
}

// Find returns the one job that NAME or TYPE/NAME stands for.
func Find(ctx context.Context, client dynamic.Interface, namespace, reference string) (Job, error) {
	q := Query{Namespace: namespace, Name: reference}
	if word, name, typed := strings.Cut(reference, "/"); typed {
		q.Kind = workload.KindNamed(word)
		q.Name = name
		if q.Kind == nil {
			return Job{}, Miss{error: fmt.Errorf("%q is no type of job; use job, vcjob or loadtest", word)}
		}
	}
	if q.Name == "" {
		return Job{}, Miss{error: fmt.Errorf("%q has no name", reference)}
	}
	jobs, err := List(ctx, client, q)
	switch {
	case err != nil:
		return Job{}, err
	case len(jobs) == 0:
		return Job{}, Miss{
			error: fmt.Errorf(
				"%s was not found in the namespace %s; 'muster list -A' shows all jobs",
				reference,
				namespace,
			),
		}
	case len(jobs) > 1:
		return Job{}, Miss{
			error: fmt.Errorf("%s is ambiguous; say %s or %s", reference, jobs[0].Title(), jobs[1].Title()),
		}
	}
	return jobs[0], nil
}
