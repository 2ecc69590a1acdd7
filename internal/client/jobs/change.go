package jobs

import (
	"context"
	"encoding/json"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"muster.dev/muster/internal/core/plan"
)

// ErrFinished is why a job can be neither suspended nor resumed.
var ErrFinished = UsageError{error: errors.New("it has finished")}

// Suspend asks for the job's pods to be stopped until Resume.
func (j Job) Suspend(ctx context.Context, client dynamic.Interface) error {
	return j.setSuspended(ctx, client, true)
}

// Resume undoes Suspend.
func (j Job) Resume(ctx context.Context, client dynamic.Interface) error {
	return j.setSuspended(ctx, client, false)
}

// setSuspended asks even if the job seems to be in that state, since its status may have yet to show the last request.
func (j Job) setSuspended(ctx context.Context, client dynamic.Interface, suspend bool) error {
	if err := j.RefuseGroup("edit"); err != nil {
		return err
	}
	if j.State.Finished() {
		return ErrFinished
	}
	if set := j.setTitle(); set != "" {
		return usageError("it is part of %s, whose controller would undo that; name the set instead", set)
	}
	request, err := j.Kind.Suspend(j.Typed, suspend)
	if err != nil {
		return UsageError{error: err}
	}
	if request.Object != nil {
		return create(ctx, client, request.Resource, request.Object)
	}
	return j.patchSpec(ctx, client, request.Spec)
}

func (j Job) patchSpec(ctx context.Context, client dynamic.Interface, spec plan.Fields) error {
	// With the UID in it, the patch cannot change a later job of the same name.
	patch, err := json.Marshal(plan.Fields{"metadata": plan.Fields{"uid": j.GetUID()}, "spec": spec})
	if err != nil {
		return err
	}
	_, err = j.collection(client).Patch(ctx, j.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

func create(ctx context.Context, client dynamic.Interface, resource *plan.Resource, typed plan.Object) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return err
	}
	obj := &unstructured.Unstructured{Object: fields}
	obj.SetGroupVersionKind(resource.GroupVersionKind)
	collection := client.Resource(resource.GroupVersion().WithResource(resource.Plural))
	_, err = collection.Namespace(obj.GetNamespace()).Create(ctx, obj, metav1.CreateOptions{})
	return err
}

// Delete deletes the job, and its pods in the background.
func (j Job) Delete(ctx context.Context, client dynamic.Interface) error {
	if err := j.RefuseGroup("delete"); err != nil {
		return err
	}
	return j.collection(client).Delete(ctx, j.GetName(), DeleteOptions(j))
}

// DeleteOptions deletes this object and no later one of its name, and its dependents in the background.
func DeleteOptions(obj metav1.Object) metav1.DeleteOptions {
	return metav1.DeleteOptions{
		Preconditions:     metav1.NewUIDPreconditions(string(obj.GetUID())),
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	}
}

func (j Job) collection(client dynamic.Interface) dynamic.ResourceInterface {
	return client.Resource(j.Kind.GroupVersionResource()).Namespace(j.GetNamespace())
}
