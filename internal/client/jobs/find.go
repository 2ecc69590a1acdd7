package jobs

import (
	"context"
	"strings"

	"k8s.io/client-go/dynamic"

	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/workload"
)

// reference is NAME, or TYPE/NAME with the type as its word.
type reference struct{ word, name string }

func parseReference(text string) reference {
	if word, name, typed := strings.Cut(text, "/"); typed {
		return reference{word: word, name: name}
	}
	return reference{name: text}
}

// names takes an owner that may be nil.
func (r reference) names(owner *workload.Owner) bool {
	return owner != nil && owner.Name == r.name && (r.word == "" || owner.IsCalled(r.word))
}

// notFoundError is the usage error for a reference that names nothing.
type notFoundError struct{ error }

func (e notFoundError) Unwrap() error { return e.error }

// Find returns the one job that NAME or TYPE/NAME stands for. If no job has that name, it may be a group or its owner.
func Find(ctx context.Context, client dynamic.Interface, namespace, text string) (Job, error) {
	ref := parseReference(text)
	if ref.name == "" {
		return Job{}, usageError("%q has no name", text)
	}
	if strings.HasPrefix(text, "/") {
		return Job{}, usageError("%q has no type before the slash; use %s", text, typeNames())
	}
	found, err := candidates(ctx, client, namespace, ref)
	switch {
	case err != nil:
		return Job{}, err
	case len(found) == 0 && ref.word != "" && KindNamed(ref.word) == nil:
		return Job{}, notFoundError{error: unknownType(ref.word)}
	case len(found) == 0:
		const missing = "%s was not found in the namespace %s; 'muster list -A' shows all jobs"
		return Job{}, notFoundError{error: usageError(missing, text, namespace)}
	case len(found) > 1:
		return Job{}, ambiguous(text, found[0], found[1])
	default:
		return found[0], nil
	}
}

func candidates(ctx context.Context, client dynamic.Interface, namespace string, ref reference) ([]Job, error) {
	query := Query{Namespace: namespace, Kind: KindNamed(ref.word), Name: ref.name}
	if query.Kind != nil {
		return list(ctx, client, query, []*workload.Kind{query.Kind})
	}
	if ref.word == "" {
		if found, err := List(ctx, client, query); err != nil || len(found) > 0 {
			return found, err
		}
	}
	return findGroups(ctx, client, namespace, ref)
}

func unknownType(word string) error {
	const unknown = "%q is no type of job, and nothing of that type and name has a PodGroup here; " +
		"use %s, or a name that 'muster list' shows"
	return usageError(unknown, word, typeNames())
}

func ambiguous(text string, a, b Job) error {
	const format = "%s is ambiguous; say %s or %s"
	if a.Title() == b.Title() {
		// One owner has several groups.
		return usageError(format, text, a.Kind.Title(a.GetName()), b.Kind.Title(b.GetName()))
	}
	return usageError(format, text, a.Title(), b.Title())
}

// KindNamed returns nil unless kubectl or Muster knows a kind of job or group by this word.
func KindNamed(word string) *workload.Kind {
	for _, kind := range kinds.All.Views() {
		if kind.IsCalled(word) {
			return kind
		}
	}
	return nil
}

// typeNames lists the values of TYPE, as in "job, vcjob or loadtest".
func typeNames() string {
	var names []string
	for _, kind := range kinds.All.Views() {
		names = append(names, kind.Names[0])
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}
