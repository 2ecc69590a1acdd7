package preflight

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func TestAWebhooksVerdictIsNoInternalError(t *testing.T) {
	verdict := field.ErrorList{field.InternalError(nil, errors.New("the name is too long"))}
	got := invalidFields(apierrors.NewInvalid(schema.GroupKind{Kind: "JobSet"}, "a", verdict))
	if diff := cmp.Diff([]metav1.StatusCause{{Message: "the name is too long"}}, got); diff != "" {
		t.Error(diff)
	}
}
