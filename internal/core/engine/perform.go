package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/core/plan"
)

// perform makes the request of one effect and lays the reply over the view.
func (e *Engine) perform(ctx context.Context, effect *plan.Effect) error {
	switch effect.Verb {
	case plan.Confirm:
		return e.confirm(ctx, effect)
	case plan.Deposit:
		return e.deposit(ctx, effect)
	case plan.Evict:
		return e.evict(ctx, effect)
	default:
		reply, err := e.write(ctx, effect)
		if err == nil {
			e.absorb(effect, reply)
		}
		return err
	}
}

func (e *Engine) write(ctx context.Context, effect *plan.Effect) (plan.Object, error) {
	api := e.config.API
	target := effect.Target
	switch effect.Verb {
	case plan.Create:
		return api.Create(ctx, target, effect.Object)
	case plan.Update:
		return api.Update(ctx, target, Whole, effect.Object)
	case plan.WriteStatus:
		return api.Update(ctx, target, Status, effect.Object)
	case plan.Patch:
		return e.patch(ctx, effect, Whole)
	case plan.PatchStatus:
		return e.patch(ctx, effect, Status)
	case plan.Delete:
		return api.Delete(ctx, target, deleteOptions(effect.Requires))
	default:
		return nil, fmt.Errorf("%q is not a write", effect.Verb)
	}
}

// patch sends the preconditions as fields, since the server refuses to change either.
func (e *Engine) patch(ctx context.Context, effect *plan.Effect, part Subresource) (plan.Object, error) {
	metadata := plan.Fields{"uid": effect.Requires.UID}
	if version := effect.Requires.ResourceVersion; version != "" {
		metadata["resourceVersion"] = version
	}
	if changed, ok := effect.Changes["metadata"].(plan.Fields); ok {
		maps.Copy(metadata, changed)
	}
	changes := maps.Clone(effect.Changes)
	changes["metadata"] = metadata
	body, err := json.Marshal(changes)
	if err != nil {
		return nil, err
	}
	return e.config.API.Patch(ctx, effect.Target, part, effect.PatchType, body)
}

func deleteOptions(requires plan.Precondition) metav1.DeleteOptions {
	preconditions := &metav1.Preconditions{UID: &requires.UID}
	if requires.ResourceVersion != "" {
		preconditions.ResourceVersion = &requires.ResourceVersion
	}
	return metav1.DeleteOptions{
		Preconditions:     preconditions,
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	}
}

func (e *Engine) deposit(ctx context.Context, effect *plan.Effect) error {
	obj, err := effect.Make()
	if err == nil {
		_, err = e.config.API.Create(ctx, effect.Target, obj)
	}
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// evict reads the pod afterwards, because the reply to an eviction does not show it.
func (e *Engine) evict(ctx context.Context, effect *plan.Effect) error {
	if err := e.config.API.Evict(ctx, effect.Target, deleteOptions(effect.Requires)); err != nil {
		return err
	}
	_, err := e.refresh(ctx, effect.Target)
	return err
}

func (e *Engine) confirm(ctx context.Context, effect *plan.Effect) error {
	live, err := e.refresh(ctx, effect.Target)
	if err != nil {
		return err
	}
	want := effect.Requires
	if live.UID != want.UID || (want.ResourceVersion != "" && live.ResourceVersion != want.ResourceVersion) {
		return errViewOutdated
	}
	return nil
}

func (e *Engine) absorb(effect *plan.Effect, reply plan.Object) {
	e.view.updateOne(effect.Target.Resource, func(s *store) change {
		if removed(effect.Verb, reply) {
			return s.vanished(effect.Target.Key, effect.Requires.UID)
		}
		s.expectEcho(reply.GetResourceVersion(), e.config.Now())
		return s.replied(slim(effect.Target.Resource, reply))
	})
}

// removed reports whether a reply shows an object that the write took out of storage.
func removed(verb plan.Verb, reply plan.Object) bool {
	if reply == nil {
		return true
	}
	deleting := verb == plan.Delete || reply.GetDeletionTimestamp() != nil
	return deleting && len(reply.GetFinalizers()) == 0 && ptr.Deref(reply.GetDeletionGracePeriodSeconds(), 0) == 0
}

// liveRead is what a consistent read found. It is zero if it found nothing.
type liveRead struct {
	plan.Precondition
	rival string
}

// refresh brings one object of the view up to date.
func (e *Engine) refresh(ctx context.Context, ref plan.Ref) (liveRead, error) {
	// NotFound disproves only what was known before the read began.
	known := e.view.get(ref)
	live, err := e.config.API.Get(ctx, ref)
	if apierrors.IsNotFound(err) {
		if known != nil {
			e.view.updateOne(ref.Resource, func(s *store) change { return s.vanished(ref.Key, known.GetUID()) })
		}
		return liveRead{}, nil
	}
	if err != nil {
		return liveRead{}, fmt.Errorf("read %s: %w", ref, err)
	}
	read := liveRead{
		Precondition: plan.Precondition{UID: live.GetUID(), ResourceVersion: live.GetResourceVersion()},
		rival:        lastRival(live.GetManagedFields()),
	}
	e.view.updateOne(ref.Resource, func(s *store) change { return s.replied(slim(ref.Resource, live)) })
	return read, nil
}
