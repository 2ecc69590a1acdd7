package sim

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/test/script"
)

// policy stands for a ValidatingAdmissionPolicy that denies some of the controller's writes in one namespace.
type policy struct {
	namespace string
	// operation is create, update or delete. To admission, a patch is an update.
	operation string
	resource  string
	// subresource is empty for the object itself, and * for the object and all its subresources.
	subresource string
	forbidden   bool
}

// operations has what admission calls each verb of a request that it sees.
var operations = map[string]string{
	"create":  "create",
	"dry-run": "create",
	"evict":   "create",
	"update":  "update",
	"patch":   "update",
	"delete":  "delete",
}

// refuse is "refuse NAMESPACE OPERATION RESOURCE[/SUBRESOURCE] [invalid|forbidden]".
func (w *World) refuse(line script.Line) error {
	p := policy{namespace: line.Word(0), operation: line.Word(1), forbidden: line.Word(3) == "forbidden"}
	p.resource, p.subresource, _ = strings.Cut(line.Word(2), "/")
	knownAnswer := slices.Contains([]string{"", "invalid", "forbidden"}, line.Word(3))
	if p.resource == "" || operations[p.operation] != p.operation || !knownAnswer {
		return fmt.Errorf("%w: want a namespace, create|update|delete, a resource and [invalid|forbidden]",
			script.ErrBadLine)
	}
	w.policies = append(w.policies, p)
	return nil
}

// lift is "lift NAMESPACE". It ends all refusals there.
func (w *World) lift(line script.Line) error {
	before := len(w.policies)
	w.policies = slices.DeleteFunc(w.policies, func(p policy) bool { return p.namespace == line.Word(0) })
	return did(len(w.policies) < before)
}

// denial returns the answer of the first policy that matches a request, or nil.
func (w *World) denial(r *request) error {
	for _, p := range w.policies {
		if p.matches(r) {
			return p.answer(r)
		}
	}
	return nil
}

func (p policy) matches(r *request) bool {
	return p.namespace == r.ref.Namespace && p.operation == operations[r.verb] &&
		p.resource == nameOf(r.ref.Resource) && (p.subresource == "*" || p.subresource == string(r.part))
}

// answer has the shape of the real server's, whose default is Invalid with a cause that names no field.
func (p policy) answer(r *request) error {
	cause := fmt.Errorf("ValidatingAdmissionPolicy 'frozen' with binding 'frozen' denied request: %s is frozen",
		p.namespace)
	err := apierrors.NewForbidden(r.ref.Resource.GroupResource(), r.ref.Name, cause)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{Message: cause.Error()}}
	if !p.forbidden {
		err.ErrStatus.Reason = metav1.StatusReasonInvalid
		err.ErrStatus.Code = http.StatusUnprocessableEntity
	}
	return err
}
