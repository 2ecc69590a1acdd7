package inventory

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"

	"muster.dev/muster/internal/client/workload"
	"muster.dev/muster/internal/core/plan"
)

// ErrFinished is why a job can be neither suspended nor resumed.
var ErrFinished = Miss{error: errors.New("it has finished")}

// Suspend asks for the job's pods to be stopped until Resume.
func (j Job) Suspend(ctx context.Context, client dynamic.Interface) error {
	return j.setSuspended(ctx, client, "true", bus.AbortJobAction)
}

// Resume undoes Suspend.
func (j Job) Resume(ctx context.Context, client dynamic.Interface) error {
	return j.setSuspended(ctx, client, "false", bus.ResumeJobAction)
}

// setSuspended does not go by the job's phase, which may have yet to show the previous request.
func (j Job) setSuspended(
	ctx context.Context,
	client dynamic.Interface,
	suspend string,
	action bus.Action,
) (err error) {
	switch {
	case j.State.Outcome != workload.Unfinished:
		return ErrFinished
	case j.Kind.Resource == plan.Jobs.Resource:
		patch := `{"metadata":{"uid":"` + string(j.GetUID()) + `"},"spec":{"suspend":` + suspend + `}}`
		_, err = j.collection(client).
			Patch(ctx, j.GetName(), types.MergePatchType, []byte(patch), metav1.PatchOptions{})
		return err
	case j.Kind.Resource == plan.VolcanoJobs.Resource:
		return j.command(ctx, client, action)
	default:
		return Miss{error: errors.New("a LoadTest cannot pause; delete it, and submit it again")}
	}
}

func (j Job) command(ctx context.Context, client dynamic.Interface, action bus.Action) error {
	target := metav1.NewControllerRef(j, j.GroupVersionKind())
	target.BlockOwnerDeletion = nil
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&bus.Command{
		TypeMeta: metav1.TypeMeta{APIVersion: plan.Commands.GroupVersion().String(), Kind: plan.Commands.Kind},
		ObjectMeta: metav1.ObjectMeta{
			GenerateName:    j.GetName() + "-",
			OwnerReferences: []metav1.OwnerReference{*target},
		},
		Action:       string(action),
		TargetObject: target,
	})
	if err == nil {
		commands := client.Resource(plan.Commands.GroupVersion().WithResource(plan.Commands.Plural)).
			Namespace(j.GetNamespace())
		_, err = commands.Create(ctx, &unstructured.Unstructured{Object: fields}, metav1.CreateOptions{})
	}
	return err
}

// Delete deletes the job, and its pods in the background.
func (j Job) Delete(ctx context.Context, client dynamic.Interface) error {
	return j.collection(client).Delete(ctx, j.GetName(), metav1.DeleteOptions{
		Preconditions: metav1.NewUIDPreconditions(
			string(j.GetUID()),
		),
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
}

func (j Job) collection(client dynamic.Interface) dynamic.ResourceInterface {
	return client.Resource(j.Kind.GroupVersionResource()).Namespace(j.GetNamespace())
}
