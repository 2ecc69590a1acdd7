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
	err := c.dryRun(ctx, obj, metav1.FieldValidationStrict)
	if err != nil && unknownField.MatchString(err.Error()) {
		for _, match := range unknownField.FindAllStringSubmatch(err.Error(), -1) {
			c.refuse(
				item.Source.Obstacle(match[1], "unknown field", "Check its spelling and indentation, or remove it."),
			)
		}
		// The strict check stops before validation.
		err = c.dryRun(ctx, obj, metav1.FieldValidationIgnore)
	}
	if standIn && apierrors.IsAlreadyExists(err) {
		return nil
	}
	return c.explainRefusal(item, err)
}

func (c *check) dryRun(ctx context.Context, obj *unstructured.Unstructured, validation string) error {
	_, _, err := c.Client.Put(
		ctx,
		obj,
		metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: validation},
	)
	return err
}

// explainRefusal returns err only if it is not the object's fault.
func (c *check) explainRefusal(item submit.Item, err error) error {
	status, refused := errors.AsType[*apierrors.StatusError](err)
	switch {
	case !refused:
		return err
	case status.ErrStatus.Code >= http.StatusInternalServerError && !strings.Contains(err.Error(), "too large"):
		return err
	case apierrors.IsAlreadyExists(err):
		c.refuse(
			item.Source.Obstacle(
				"metadata.name",
				"the cluster already has a job of this name",
				"Delete that job, rename this one, or use generateName.",
			),
		)
	case apierrors.IsForbidden(err) && item.Object.GetKind() == "Pod":
		// Admission wants the pod's service account and classes, which the input may be about to make.
	case apierrors.IsInvalid(err) && status.ErrStatus.Details != nil && len(status.ErrStatus.Details.Causes) > 0:
		for _, cause := range status.ErrStatus.Details.Causes {
			c.refuse(
				item.Source.Obstacle(cause.Field, cause.Message, "The API server refuses this; correct the field."),
			)
		}
	default:
		c.refuse(item.Source.Obstacle("", err.Error(), "The API server refuses this object; correct what it names."))
	}
	return nil
}

func (c *check) explainUnknownKind(item submit.Item) {
	gvk := item.Source.GroupVersionKind()
	if slices.ContainsFunc(c.items, func(other submit.Item) bool {
		group, _, _ := unstructured.NestedString(other.Object.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(other.Object.Object, "spec", "names", "kind")
		return other.Object.GetKind() == "CustomResourceDefinition" && group == gvk.Group && kind == gvk.Kind
	}) {
		return
	}
	problem := fmt.Sprintf("the cluster serves no %s in %s", gvk.Kind, item.Source.GetAPIVersion())
	if slices.ContainsFunc(kinds.All.Custom(), func(r *plan.Resource) bool { return r.GroupVersionKind == gvk }) {
		c.refuse(item.Source.Obstacle("kind", problem, "Run 'muster install', which adds it."))
		return
	}
	if served := c.servedVersion(gvk.Group, gvk.Kind); served != "" {
		c.refuse(item.Source.Obstacle("apiVersion", problem, fmt.Sprintf("Use %s.", served)))
		return
	}
	c.refuse(
		item.Source.Obstacle(
			"kind",
			problem,
			"Check the spelling, add the kind's CustomResourceDefinition, or leave the object out.",
		),
	)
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
