package script

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
)

// in returns the same stage with another namespace for new objects.
func (s *Stage) in(namespace string) *Stage {
	moved := *s
	moved.Namespace = namespace
	return &moved
}

// doIn is "in NAMESPACE LINE". It creates the namespace if need be.
func (s *Stage) doIn(ctx context.Context, line Line) error {
	if len(line.Words) < 2 {
		return fmt.Errorf("%w: a namespace and a line must follow", ErrBadLine)
	}
	moved := s.in(line.Word(0))
	if err := moved.CreateNamespace(ctx); err != nil {
		return err
	}
	return moved.Do(ctx, line.Rest().Rest())
}

// CreateNamespace creates the stage's namespace unless it exists.
func (s *Stage) CreateNamespace(ctx context.Context) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}
	_, err := s.API.Create(ctx, plan.Namespaces.Ref(namespace), namespace)
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// deleteNamespace is "delete-namespace".
func (s *Stage) deleteNamespace(ctx context.Context, _ Line) error {
	ref := plan.Ref{Resource: plan.Namespaces.Resource, Key: plan.Key{Name: s.Namespace}}
	_, err := s.API.Delete(ctx, ref, metav1.DeleteOptions{})
	return err
}
