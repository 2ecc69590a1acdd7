package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
)

func notFound(ref plan.Ref) error {
	return apierrors.NewNotFound(ref.Resource.GroupResource(), ref.Name)
}

func conflict(ref plan.Ref, cause string) error {
	return apierrors.NewConflict(ref.Resource.GroupResource(), ref.Name, errors.New(cause))
}

func (c client) Get(_ context.Context, ref plan.Ref) (plan.Object, error) {
	r := c.records[ref.Resource][ref.Key]
	if r == nil {
		return nil, notFound(ref)
	}
	var entries []metav1.ManagedFieldsEntry
	for _, name := range r.writers {
		entries = append(entries, metav1.ManagedFieldsEntry{Manager: name, Time: new(c.time())})
	}
	obj := clone(r.obj)
	obj.SetManagedFields(entries)
	return obj, nil
}

func (c client) Create(_ context.Context, ref plan.Ref, sent plan.Object) (plan.Object, error) {
	if err := c.admitToNamespace(ref); err != nil {
		return nil, err
	}
	obj := clone(sent)
	obj.SetUID(types.UID(fmt.Sprint("uid-", c.uids+1)))
	obj.SetCreationTimestamp(c.time())
	if err := rulesOf(ref.Resource).create(ref.Resource, obj); err != nil {
		return nil, err
	}
	// Before the name check, so a create that fails on its name has used quota all the same.
	if err := c.chargeQuota(obj); err != nil {
		return nil, err
	}
	if c.find(ref) != nil {
		return nil, apierrors.NewAlreadyExists(ref.Resource.GroupResource(), ref.Name)
	}
	// Only a stored object uses up a UID, so that a script means the same without its failed lines.
	c.uids++
	return c.store(ref.Resource, obj), nil
}

func (c client) Update(
	_ context.Context,
	ref plan.Ref,
	part engine.Subresource,
	sent plan.Object,
) (plan.Object, error) {
	switch old := c.find(ref); {
	case old == nil:
		return nil, notFound(ref)
	case sent.GetUID() != "" && sent.GetUID() != old.GetUID():
		return nil, conflict(ref, "the UID is another object's")
	default:
		return c.replace(ref, part, clone(sent), old)
	}
}

func (c client) Patch(
	_ context.Context,
	ref plan.Ref,
	part engine.Subresource,
	patchType types.PatchType,
	body []byte,
) (plan.Object, error) {
	old := c.find(ref)
	obj := ref.Resource.New()
	if old == nil {
		return nil, notFound(ref)
	}
	data, err := json.Marshal(old)
	if err != nil {
		return nil, err
	}
	switch {
	case patchType == types.MergePatchType:
		data, err = jsonpatch.MergePatch(data, body)
	case patchType == types.StrategicMergePatchType && !rulesOf(ref.Resource).custom:
		data, err = strategicpatch.StrategicMergePatch(data, body, obj)
	default:
		err = fmt.Errorf("%s takes no %s", ref, patchType)
	}
	if err == nil {
		err = json.Unmarshal(data, obj)
	}
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return c.replace(ref, part, obj, old)
}

func (c client) replace(ref plan.Ref, part engine.Subresource, obj, old plan.Object) (plan.Object, error) {
	if version := obj.GetResourceVersion(); version != "" && version != old.GetResourceVersion() {
		return nil, conflict(ref, "the object has been modified")
	}
	obj.SetResourceVersion(old.GetResourceVersion())
	obj.SetManagedFields(nil)
	if err := rulesOf(ref.Resource).update(ref.Resource, part, obj, old); err != nil {
		return nil, err
	}
	// A namespace has a finalizer in its spec.
	isHeld := len(obj.GetFinalizers()) > 0 || ref.Resource == plan.Namespaces.Resource
	if old.GetDeletionTimestamp() != nil && !isHeld &&
		ptr.Deref(old.GetDeletionGracePeriodSeconds(), 0) == 0 {
		c.remove(ref)
		// This reply keeps the old resourceVersion.
		return obj, nil
	}
	return c.store(ref.Resource, obj), nil
}
