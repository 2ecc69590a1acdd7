package e2e

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	var value T
	check(t, yaml.UnmarshalStrict([]byte(text), &value))
	return &value
}

// createFrom sends a manifest through the Create method of a typed client.
func createFrom[T any](t *testing.T, create func(context.Context, *T, metav1.CreateOptions) (*T, error), m string) *T {
	t.Helper()
	return must(create(t.Context(), decode[T](t, m), metav1.CreateOptions{}))(t)
}

// getNamed reads an object through the Get method of a typed client.
func getNamed[T any](t *testing.T, get func(context.Context, string, metav1.GetOptions) (*T, error), name string) *T {
	t.Helper()
	return must(get(t.Context(), name, metav1.GetOptions{}))(t)
}

// listAll reads all objects through the List method of a typed client.
func listAll[L any](t *testing.T, list func(context.Context, metav1.ListOptions) (*L, error)) *L {
	t.Helper()
	return must(list(t.Context(), metav1.ListOptions{}))(t)
}
