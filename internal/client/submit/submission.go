package submit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"muster.dev/muster/internal/client/jobs"
)

const reachTimeout = 15 * time.Second

// Submission creates items, and remembers what it made.
type Submission struct {
	Client *Client
	// Notice tells the user of something that was done unasked.
	Notice func(format string, args ...any)
	// PrepareNamespace, if set, is called once for each namespace before anything is put in it.
	PrepareNamespace func(ctx context.Context, name string) error

	// MakeQueues makes the queues that jobs and namespaces name, if they are missing.
	MakeQueues bool

	namespaces []string
	created    []*unstructured.Unstructured
	// labelled are the queues that namespaces name, and that are yet to be made.
	labelled []string
}

// Submit puts an item on the cluster, and returns it as stored.
func (s *Submission) Submit(ctx context.Context, item Item) (*unstructured.Unstructured, error) {
	s.awaitKind(ctx, item.Object)
	if s.Client.Namespaced(item.Object) {
		if err := s.ensureNamespace(ctx, item.Object.GetNamespace()); err != nil {
			return nil, err
		}
	}
	if s.MakeQueues {
		if err := s.ensureQueues(ctx, item); err != nil {
			return nil, err
		}
	}
	options := metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}
	stored, created, err := s.Client.Put(ctx, item.Object, options)
	if created && stored.GetKind() != "Namespace" {
		s.created = append(s.created, stored)
	}
	if created && stored.GetKind() == "ResourceQuota" {
		s.awaitQuota(ctx, stored)
	}
	if created && item.FieldPrefix != "" {
		s.Notice("%s runs once, now, as Job %s", item.Source.Title(), stored.GetName())
	}
	return stored, err
}

// awaitKind gives a kind that the input itself defines the time to be served. If it never is, Put says so.
func (s *Submission) awaitKind(ctx context.Context, obj *unstructured.Unstructured) {
	served := func(context.Context) (bool, error) {
		_, err := s.Client.Resource(obj)
		if meta.IsNoMatchError(err) {
			s.Client.Mapper.Reset()
			return false, nil
		}
		return true, nil
	}
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, reachTimeout, true, served)
}

// awaitQuota keeps pods from slipping past a new quota, which limits nothing until its status has been filled in.
func (s *Submission) awaitQuota(ctx context.Context, obj *unstructured.Unstructured) {
	quotas := s.Client.Typed.CoreV1().ResourceQuotas(obj.GetNamespace())
	inForce := func(ctx context.Context) (bool, error) {
		quota, err := quotas.Get(ctx, obj.GetName(), metav1.GetOptions{})
		return err == nil && len(quota.Status.Hard) == len(quota.Spec.Hard), err
	}
	_ = wait.PollUntilContextTimeout(ctx, 25*time.Millisecond, reachTimeout, true, inForce)
}

func (s *Submission) ensureNamespace(ctx context.Context, name string) error {
	if slices.Contains(s.namespaces, name) {
		return nil
	}
	s.namespaces = append(s.namespaces, name)
	if !s.Client.HasNamespace(ctx, name) {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		_, err := s.Client.Typed.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
		s.Notice("Made the namespace %s, which was missing", name)
	}
	if s.PrepareNamespace == nil {
		return nil
	}
	return s.PrepareNamespace(ctx, name)
}

// Withdraw deletes what Submit created. Namespaces stay, because others may have started to use them.
func (s *Submission) Withdraw(ctx context.Context) error {
	var errs []error
	for _, obj := range slices.Backward(s.created) {
		resource, err := s.Client.Resource(obj)
		if err == nil {
			err = resource.Delete(ctx, obj.GetName(), jobs.DeleteOptions(obj))
		}
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			errs = append(errs, fmt.Errorf("delete %s %s: %w", obj.GetKind(), obj.GetName(), err))
		}
	}
	return errors.Join(errs...)
}
