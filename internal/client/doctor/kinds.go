package doctor

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/kind"
)

// otherKinds finds the objects that Muster does nothing with, among those of the projects that it stands in for.
func (e *examination) otherKinds(ctx context.Context) error {
	resources, err := e.unreadResources()
	for _, resource := range resources {
		var objects sample
		note := func(obj *unstructured.Unstructured) { objects.add(path.Join(obj.GetNamespace(), obj.GetName())) }
		err = errors.Join(err, e.each(ctx, resource, metav1.ListOptions{}, note))
		if name := resource.GroupResource().String(); objects.count > 0 {
			const unread = "Muster neither runs nor reads %s, and the cluster has %d: %s"
			e.foundFor(name, Warning, unread, name, objects.count, &objects)
		}
	}
	if len(resources) > 0 && err == nil && e.allWell() {
		e.found(OK, "none of the %d kinds that Muster does not run has any objects", len(resources))
	}
	return err
}

// unreadResources returns what the cluster serves of those projects, less what the controller watches.
func (e *examination) unreadResources() (unread []schema.GroupVersionResource, err error) {
	seen := sets.New[schema.GroupResource]()
	for _, resource := range kinds.All.Watched() {
		seen.Insert(resource.GroupResource())
	}
	versions, err := e.replacedVersions()
	if err != nil {
		return nil, err
	}
	for _, version := range versions {
		served, err := e.Typed.Discovery().ServerResourcesForGroupVersion(version.String())
		if err != nil {
			return unread, err
		}
		for _, r := range served.APIResources {
			resource := version.WithResource(r.Name)
			if slices.Contains(r.Verbs, "list") && !seen.Has(resource.GroupResource()) {
				seen.Insert(resource.GroupResource())
				unread = append(unread, resource)
			}
		}
	}
	byName := func(a, b schema.GroupVersionResource) int { return strings.Compare(a.String(), b.String()) }
	slices.SortFunc(unread, byName)
	return unread, nil
}

func (e *examination) replacedVersions() (versions []schema.GroupVersion, err error) {
	served, err := e.Typed.Discovery().ServerGroups()
	if err != nil {
		return nil, err
	}
	for _, group := range served.Groups {
		if !isOfReplacedProject(group.Name) {
			continue
		}
		for _, version := range group.Versions {
			versions = append(versions, schema.GroupVersion{Group: group.Name, Version: version.Version})
		}
	}
	return versions, nil
}

// isOfReplacedProject reports whether a name is in the domain of a project whose kinds Muster runs, such as volcano.sh.
func isOfReplacedProject(name string) bool {
	return slices.ContainsFunc(kinds.All, func(definition *kind.Definition) bool {
		_, domain, _ := strings.Cut(definition.Resource.Group, ".")
		return definition.Exclusive && strings.HasSuffix("."+name, "."+domain)
	})
}
