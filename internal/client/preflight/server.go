package preflight

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds"
)

var unknownField = regexp.MustCompile(`unknown field "([^"]*)"`)

// checkWithServer has the API server judge the object in a dry run.
func (c *check) checkWithServer(ctx context.Context, item submit.Item) error {
	obj := item.Source.DeepCopy()
	if _, err := c.Client.Resource(obj); meta.IsNoMatchError(err) {
		c.explainUnknownKind(item)
		return nil
	}
	if c.Client.Namespaced(obj) {
		if problems := content.IsDNS1123Label(obj.GetNamespace()); len(problems) > 0 {
			c.refuse(item.Source.Obstacle("metadata.namespace", problems[0], "Correct the name."))
			obj.SetNamespace(metav1.NamespaceDefault)
		}
	}
	// A namespace that is yet to be made cannot host a dry run, and has no name clashes.
	standIn := c.Client.Namespaced(obj) && !c.Client.HasNamespace(ctx, obj.GetNamespace())
	if standIn {
		obj.SetNamespace(metav1.NamespaceDefault)
	}
	stored, err := c.dryRun(ctx, obj, metav1.FieldValidationStrict)
	if err == nil {
		c.checkSchedulingIsKept(item, stored)
	}
	if err != nil && unknownField.MatchString(err.Error()) {
		for _, match := range unknownField.FindAllStringSubmatch(err.Error(), -1) {
			remedy := fieldRemedy(obj.GroupVersionKind(), match[1])
			c.refuse(item.Source.Obstacle(match[1], "unknown field", remedy))
		}
		// The strict check stops before validation.
		_, err = c.dryRun(ctx, obj, metav1.FieldValidationIgnore)
	}
	if standIn && apierrors.IsAlreadyExists(err) {
		return nil
	}
	return c.explainRefusal(item, err)
}

func (c *check) dryRun(
	ctx context.Context,
	obj *unstructured.Unstructured,
	validation string,
) (*unstructured.Unstructured, error) {
	options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: validation}
	stored, _, err := c.Client.Put(ctx, obj, options)
	return stored, err
}

// boolQuantity matches how a CRD's schema refuses true or false as a quantity. That cause names no field.
var boolQuantity = regexp.MustCompile(`"([^"]+)" must not validate the schema`)

// unquoted matches how a CRD's schema refuses a number or a boolean as a string.
var unquoted = regexp.MustCompile(`must be of type string: "(integer|number|boolean)"`)

// noField is how the API server prints the path of a cause that has none.
const noField = "<nil>"

// invalidFields returns the fields that the API server found fault with, if err names any.
//
// For one bad value, a CRD's schema reports each type that it tried, and then, with no field, that it skipped its
// other rules. Only the first of these is kept.
func invalidFields(err error) (causes []metav1.StatusCause) {
	status, refused := errors.AsType[*apierrors.StatusError](err)
	if !refused || !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil {
		return nil
	}
	wrongType := map[string]bool{}
	for _, cause := range status.ErrStatus.Details.Causes {
		if match := boolQuantity.FindStringSubmatch(cause.Message); match != nil {
			cause.Field = match[1]
			cause.Message = "must be a number, or a quantity such as 500m"
		}
		if text, internal := strings.CutPrefix(cause.Message, "Internal error: "); internal && cause.Field == noField {
			// JobSet's webhook gives its verdicts in this form.
			cause = metav1.StatusCause{Message: text}
		}
		if cause.Field != noField && !wrongType[cause.Field] {
			causes = append(causes, cause)
		}
		if cause.Type == metav1.CauseTypeTypeInvalid {
			wrongType[cause.Field] = true
		}
	}
	if len(causes) == 0 {
		return status.ErrStatus.Details.Causes
	}
	return causes
}

// explainRefusal returns err only if it is not the object's fault.
func (c *check) explainRefusal(item submit.Item, err error) error {
	status, refused := errors.AsType[*apierrors.StatusError](err)
	if !refused {
		return err
	}
	// The API server reports an object that is too large for etcd as an error of its own.
	if status.ErrStatus.Code >= http.StatusInternalServerError && !strings.Contains(err.Error(), "too large") {
		return err
	}
	if apierrors.IsForbidden(err) && item.Object.GetKind() == "Pod" {
		// Admission wants the pod's service account and classes, which the input may be about to make.
		return nil
	}
	var values []manifest.Obstacle
	if apierrors.IsBadRequest(err) {
		values = undecodable(item.Source)
	}
	switch fields := invalidFields(err); {
	case len(values) > 0:
		for _, obstacle := range values {
			c.refuse(obstacle)
		}
	case apierrors.IsAlreadyExists(err):
		const remedy = "Delete that job, rename this one, or use generateName."
		c.refuse(item.Source.Obstacle("metadata.name", "the cluster already has a job of this name", remedy))
	case len(fields) > 0:
		for _, cause := range fields {
			remedy := "The API server refuses this; correct the field."
			if unquoted.MatchString(cause.Message) {
				remedy = quoteRemedy
			}
			c.refuse(item.Source.Obstacle(cause.Field, cause.Message, remedy))
		}
	default:
		c.refuse(item.Source.Obstacle("", err.Error(), "The API server refuses this object; correct what it names."))
	}
	return nil
}

func (c *check) explainUnknownKind(item submit.Item) {
	gvk := item.Source.GroupVersionKind()
	if c.inputDefines(gvk.GroupKind()) {
		return
	}
	problem := fmt.Sprintf("the cluster serves no %s in %s", gvk.Kind, item.Source.GetAPIVersion())
	if kinds.All.IsExternal(gvk) {
		const remedy = "Install %s, which has its own controller. A local cluster needs 'muster up --%s'."
		c.refuse(item.Source.Obstacle("kind", problem, fmt.Sprintf(remedy, gvk.Kind, kinds.All.Of(gvk).Name)))
		return
	}
	if slices.ContainsFunc(kinds.All.Custom(), func(r *plan.Resource) bool { return r.GroupVersionKind == gvk }) {
		c.refuse(item.Source.Obstacle("kind", problem, "Run 'muster install', which adds it."))
		return
	}
	if served := c.servedVersion(gvk.Group, gvk.Kind); served != "" {
		remedy := fmt.Sprintf("Use %s.", served)
		// Kubernetes has moved kinds only out of groups without a dot, so this may be another project's kind.
		if strings.Contains(gvk.Group, ".") && !strings.HasPrefix(served, gvk.Group+"/") {
			remedy += fmt.Sprintf(" If only other software reads this kind, pass --skip-kind %s.", gvk.GroupKind())
		}
		c.refuse(item.Source.Obstacle("apiVersion", problem, remedy))
		return
	}
	if operatorOf(item) != "" {
		c.explainMissingOperator(item)
		return
	}
	const remedy = "If only other software reads it, pass --skip-kind %s. " +
		"Otherwise check the spelling, or add the kind's CustomResourceDefinition."
	c.refuse(item.Source.Obstacle("kind", problem, fmt.Sprintf(remedy, gvk.Kind)))
}

// inputDefines reports whether the input has the CustomResourceDefinition of a kind.
func (c *check) inputDefines(wanted schema.GroupKind) bool {
	return slices.ContainsFunc(c.items, func(item submit.Item) bool {
		group, _, _ := unstructured.NestedString(item.Object.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(item.Object.Object, "spec", "names", "kind")
		return item.Object.GetKind() == "CustomResourceDefinition" && group == wanted.Group && kind == wanted.Kind
	})
}

// servedVersion prefers the kind's own group, but some kinds have moved to another.
func (c *check) servedVersion(group, kind string) string {
	// A partial answer is still worth searching.
	lists, _ := c.Client.Typed.Discovery().ServerPreferredResources()
	var found string
	for _, list := range lists {
		serves := slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Kind == kind })
		if serves && (found == "" || strings.HasPrefix(list.GroupVersion, group+"/")) {
			found = list.GroupVersion
		}
	}
	return found
}
