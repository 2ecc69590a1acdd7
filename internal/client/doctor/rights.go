package doctor

import (
	"context"
	"path"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/component-helpers/auth/rbac/validation"

	"muster.dev/muster/internal/client/install"
)

// neededRights are those of the roles in deploy/, one by one.
func neededRights() (rights []authorizationv1.ResourceAttributes) {
	for _, obj := range install.Controller(install.Settings{}) {
		// A ClusterRole decodes as a Role without a namespace, and any other object as one without rules.
		var role rbacv1.Role
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &role)
		if err != nil || role.Name != install.Name {
			continue
		}
		for _, rule := range role.Rules {
			for _, r := range validation.BreakdownRule(rule) {
				resource, subresource, _ := strings.Cut(r.Resources[0], "/")
				rights = append(rights, authorizationv1.ResourceAttributes{
					Namespace:   role.Namespace,
					Verb:        r.Verbs[0],
					Group:       r.APIGroups[0],
					Resource:    resource,
					Subresource: subresource,
					Name:        strings.Join(r.ResourceNames, ""),
				})
			}
		}
	}
	return rights
}

func (e *examination) rights(ctx context.Context) error {
	if e.installed == nil {
		return nil
	}
	rights := neededRights()
	allowed := make([]bool, len(rights))
	var group errgroup.Group
	group.SetLimit(8)
	for i, right := range rights {
		group.Go(func() (err error) {
			allowed[i], err = e.ControllerMay(ctx, right)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var missing []string
	for i, right := range rights {
		if !allowed[i] {
			resource := schema.GroupResource{Group: right.Group, Resource: right.Resource}
			missing = append(missing, right.Verb+" "+path.Join(resource.String(), right.Subresource))
		}
	}
	if len(missing) == 0 {
		e.found(OK, "the controller has the %d rights that it needs", len(rights))
		return nil
	}
	examples := strings.Join(missing[:min(5, len(missing))], ", ")
	e.found(Problem, "the controller lacks %d rights, such as: %s; run 'muster install' again", len(missing), examples)
	return nil
}
