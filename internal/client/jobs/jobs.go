// Package jobs finds and changes the jobs on a cluster and in manifests, of all kinds alike.
package jobs

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/dynamic"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/workload"
)

// Job is a job as the cluster has it, or a group that stands for another controller's.
type Job struct {
	*unstructured.Unstructured
	Kind  *workload.Kind
	Typed plan.Object
	State workload.State
	// StandIn is set for a group that pods name, and that does not exist.
	StandIn bool
}

// Of reads a stored object of a kind.
func Of(kind *workload.Kind, obj *unstructured.Unstructured) Job {
	typed := kind.Salvage(obj)
	return Job{Unstructured: obj, Kind: kind, Typed: typed, State: kind.State(typed)}
}

// Title is TYPE/NAME, as the commands take it.
func (j Job) Title() string { return kinds.All.TitleOf(j.Kind, j) }

// ShownName is the NAME of the title.
func (j Job) ShownName() string {
	if j.Kind.IsGroup() {
		return parseReference(j.Title()).name
	}
	return j.GetName()
}

// IsCalled reports whether a word is the TYPE of the title, or another word for that.
func (j Job) IsCalled(word string) bool {
	if owner := workload.OwnerOf(j); j.Kind.IsGroup() && owner != nil {
		return owner.IsCalled(word)
	}
	return j.Kind.IsCalled(word)
}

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
	// Groups adds those groups whose owners are no jobs of Muster's kinds, and the parents that recur.
	Groups bool
}

// UsageError is an error in what the user asked for.
type UsageError struct{ error }

func usageError(format string, args ...any) error {
	return UsageError{error: fmt.Errorf(format, args...)}
}

// List returns jobs by namespace and name. A kind that the cluster lacks has none.
func List(ctx context.Context, client dynamic.Interface, query Query) ([]Job, error) {
	unwanted := func(kind *workload.Kind) bool {
		if query.Kind != nil {
			return kind != query.Kind
		}
		return !query.Groups && (kind.IsGroup() || (kind.Recurs() && query.Name == ""))
	}
	found, err := list(ctx, client, query, slices.DeleteFunc(kinds.All.Views(), unwanted))
	return slices.DeleteFunc(found, func(j Job) bool { return kinds.All.StandsForAJob(j.Kind, j) }), err
}

func list(ctx context.Context, client dynamic.Interface, query Query, of []*workload.Kind) (found []Job, err error) {
	options := metav1.ListOptions{LabelSelector: query.Selector}
	if query.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", query.Name).String()
	}
	for _, kind := range of {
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
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.ShownName(), b.ShownName()))
	})
	return found, nil
}
