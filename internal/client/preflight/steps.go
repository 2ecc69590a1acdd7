package preflight

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/submit"
)

// checkSteps checks each job that an item will make, as if it stood in the input in the place of its template.
func (c *check) checkSteps(ctx context.Context, item submit.Item) (err error) {
	if item.Kind == nil || !item.Kind.HasSteps() {
		return nil
	}
	c.checkTemplates(ctx, item)
	for _, step := range item.Steps {
		c.checkRules(step)
		err = errors.Join(err, c.checkPods(ctx, step))
	}
	return err
}

// checkTemplates takes a template that the user may not read to be there.
func (c *check) checkTemplates(ctx context.Context, item submit.Item) {
	resource := item.Kind.Parent.Templates
	missing := map[string]bool{}
	steps := jobs.StepsOf(item.Object, func(name string) *unstructured.Unstructured {
		ref := reference{kind: resource.Kind, name: name, apiVersion: resource.GroupVersion().String()}
		found, err := c.find(ctx, item.Object.GetNamespace(), ref)
		missing[name] = apierrors.IsNotFound(err)
		return found
	})
	for _, step := range steps {
		if missing[step.Template] {
			problem := fmt.Sprintf("there is no %s %q", resource.Kind, step.Template)
			c.refuse(item.Obstacle(step.Field+".name", problem, fmt.Sprintf("Add the %s to the input.", resource.Kind)))
		} else if step.Err != nil {
			c.refuse(item.Obstacle(step.Field+".patch", step.Err.Error(), "Correct the patch."))
		}
	}
}
