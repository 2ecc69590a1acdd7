package faults

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Refusal returns what an API server answers to a write that meets a fault, or nil if that fault has no answer.
func Refusal(fault Name, creating bool, resource schema.GroupResource, name string) *apierrors.StatusError {
	cause := errors.New("injected fault: " + string(fault))
	switch fault {
	case Conflict:
		if creating {
			// A create conflicts when quota admission loses the race to update its own object.
			resource = schema.GroupResource{Resource: "resourcequotas"}
			name = "injected"
		}
		return apierrors.NewConflict(resource, name, cause)
	case Throttle:
		return apierrors.NewTooManyRequests(cause.Error(), 1)
	case ServerError:
		return apierrors.NewInternalError(cause)
	case LateWrite:
		return apierrors.NewTimeoutError(cause.Error(), 0)
	default:
		return nil
	}
}
