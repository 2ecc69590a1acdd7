package engine

import (
	"context"
	"errors"
	"io"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"muster.dev/muster/internal/core/plan"
)

func TestOnlyADefiniteAnswerIsNotUnknown(t *testing.T) {
	pods := plan.Pods.GroupResource()
	cause := errors.New("cause")
	invalid := func(path string) error {
		return apierrors.NewInvalid(
			plan.Pods.GroupKind(),
			"a",
			field.ErrorList{field.Invalid(field.NewPath(path), "", "")},
		)
	}
	for _, c := range []struct {
		verb plan.Verb
		err  error
		want plan.Outcome
	}{
		{plan.Create, nil, plan.Applied},
		{plan.Create, apierrors.NewAlreadyExists(pods, "a"), plan.Conflicted},
		{plan.Create, apierrors.NewConflict(plan.Quotas.GroupResource(), "a", cause), plan.Conflicted},
		{plan.Create, apierrors.NewForbidden(pods, "a", cause), plan.Refused},
		{plan.Create, apierrors.NewNotFound(pods, "its namespace"), plan.Refused},
		{plan.Patch, apierrors.NewNotFound(pods, "a"), plan.Conflicted},
		{plan.Patch, invalid("metadata.uid"), plan.Conflicted},
		{plan.Patch, invalid("spec.nodeName"), plan.Refused},
		{plan.Create, apierrors.NewTooManyRequests("", 1), plan.Unknown},
		{plan.Create, apierrors.NewInternalError(cause), plan.Unknown},
		{plan.Delete, apierrors.NewTimeoutError("", 0), plan.Unknown},
		{plan.WriteStatus, io.ErrUnexpectedEOF, plan.Unknown},
		{plan.WriteStatus, context.DeadlineExceeded, plan.Unknown},
	} {
		if got := classify(c.verb, c.err); got != c.want {
			t.Errorf("%s answered %v is %s, want %s", c.verb, c.err, got, c.want)
		}
	}
}
