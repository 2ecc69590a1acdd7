package engine

import (
	"context"
	"errors"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/core/plan"
)

// FieldManager is the name under which Muster writes.
const FieldManager = "muster"

// API is the engine's only way to the API server. Errors are Kubernetes status errors
// where the server answered, and the caller may keep and change the objects returned.
type API interface {
	// Get is a consistent read.
	Get(ctx context.Context, ref plan.Ref) (plan.Object, error)
	Create(ctx context.Context, ref plan.Ref, obj plan.Object) (plan.Object, error)
	// DryRun returns what Create would store, and stores nothing.
	DryRun(ctx context.Context, ref plan.Ref, obj plan.Object) (plan.Object, error)
	Update(ctx context.Context, ref plan.Ref, part Subresource, obj plan.Object) (plan.Object, error)
	Patch(
		ctx context.Context,
		ref plan.Ref,
		part Subresource,
		patchType types.PatchType,
		body []byte,
	) (plan.Object, error)
	// Delete returns the object as the delete left it, or nil if the server only confirmed that it is gone.
	Delete(ctx context.Context, ref plan.Ref, options metav1.DeleteOptions) (plan.Object, error)
	Evict(ctx context.Context, ref plan.Ref, options metav1.DeleteOptions) error
}

// Subresource is the part of an object that a write addresses.
type Subresource string

// The subresources that the engine writes.
const (
	Whole  Subresource = ""
	Status Subresource = "status"
)

// ConsistentRead adapts the options of a list that fills the view. A list at any
// resourceVersion may be served from a cache that is older than the previous leader's
// writes, and acting on that would run work twice.
func ConsistentRead(options metav1.ListOptions) metav1.ListOptions {
	options.ResourceVersion = ""
	options.ResourceVersionMatch = ""
	return options
}

// errViewOutdated is how a Confirm fails.
var errViewOutdated = errors.New("the object has changed since the decision was made")

// classify is the one place where an error's type decides what it means.
func classify(verb plan.Verb, err error) plan.Outcome {
	var status apierrors.APIStatus
	switch {
	case err == nil:
		return plan.Applied
	case errors.Is(err, errViewOutdated), apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		return plan.Conflicted
	case apierrors.IsNotFound(err) && verb != plan.Create && verb != plan.DryRun:
		return plan.Conflicted
	case metNamesake(err):
		return plan.Conflicted
	case !errors.As(err, &status):
		return plan.Unknown
	}
	switch code := status.Status().Code; {
	case code == http.StatusRequestTimeout, code == http.StatusTooManyRequests, code >= http.StatusInternalServerError:
		// A 429 is not a verdict on the request, and may answer client-go's own resend.
		return plan.Unknown
	default:
		return plan.Refused
	}
}

// metNamesake recognises a patch whose UID is not the object's. The server takes that for an attempt to change the UID.
func metNamesake(err error) bool {
	status, is := errors.AsType[*apierrors.StatusError](err)
	return is && apierrors.IsInvalid(err) && status.ErrStatus.Details != nil &&
		slices.ContainsFunc(
			status.ErrStatus.Details.Causes,
			func(c metav1.StatusCause) bool { return c.Field == "metadata.uid" },
		)
}
