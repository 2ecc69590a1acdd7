package forecast

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/client/view"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/schedule/admission"
	"muster.dev/muster/internal/schedule/devices"
)

// Cluster is what a forecast starts from. Its methods return changed copies, which share their objects with it, so
// only one forecast may be made at a time.
type Cluster struct {
	// Notes say what the forecast has to do without.
	Notes []string
	// Defaults are those of the controller.
	Defaults kinds.Defaults

	objects view.Objects
	// added are the jobs of the files, in their order.
	added []*newJob
	// comingClaims are the volume claims of the files.
	comingClaims map[plan.Key]bool
	drained      []string
	// ignoresVolumes is set if the storage objects are not known.
	ignoresVolumes bool
	// unknownOfDevices are the resources of devices that were not listed.
	unknownOfDevices []*plan.Resource
}

// Of returns a cluster that has these objects. It takes them over.
func Of(objects view.Objects) *Cluster {
	return &Cluster{objects: objects, comingClaims: map[plan.Key]bool{}}
}

// essential are the resources without which a forecast would be a guess.
var essential = []*plan.Resource{
	plan.Gangs.Resource,
	plan.Queues.Resource,
	plan.PriorityClasses.Resource,
	plan.Namespaces.Resource,
	plan.Nodes.Resource,
	plan.Pods.Resource,
}

// Read lists what admission and the kinds go by. It does without what is forbidden and not essential.
func Read(ctx context.Context, api *restapi.API) (*Cluster, error) {
	c := Of(view.Objects{})
	for _, resource := range listed() {
		list, err := api.List(ctx, resource, metav1.NamespaceAll, "")
		switch {
		case apierrors.IsNotFound(err) && resource == plan.Gangs.Resource:
			c.Notes = append(c.Notes, "Muster is not installed here, so this is what it would do")
		case apierrors.IsForbidden(err) && !slices.Contains(essential, resource):
			c.doWithout(resource)
		case err != nil && !apierrors.IsNotFound(err):
			return nil, fmt.Errorf("a forecast needs all %s: %w", resource.Plural, err)
		}
		c.objects[resource] = list
	}
	return c, c.readDevices(ctx, api, devices.Resources)
}

func listed() []*plan.Resource {
	resources := append(slices.Clone(essential), plan.LimitRanges.Resource, plan.PodGroups.Resource)
	for _, watch := range (admission.Admission{}).Watches() {
		if !slices.Contains(resources, watch.Resource) && !slices.Contains(devices.Resources, watch.Resource) {
			resources = append(resources, watch.Resource)
		}
	}
	for _, definition := range kinds.All.Jobs() {
		resources = append(resources, definition.Resource)
	}
	return resources
}

func (c *Cluster) doWithout(resource *plan.Resource) {
	isStorage := resource.Group == plan.StorageClasses.Group || resource == plan.Claims.Resource ||
		resource == plan.Volumes.Resource
	switch {
	case !isStorage:
		c.Notes = append(c.Notes, "you may not list "+resource.GroupResource().String()+", so they are left out")
	case !c.ignoresVolumes:
		c.ignoresVolumes = true
		c.Notes = append(c.Notes, "you may not list "+resource.Plural+", so volumes are left out")
	}
}

// clone returns a cluster whose lists may be replaced, and not edited.
func (c *Cluster) clone() *Cluster {
	cloned := *c
	cloned.objects = maps.Clone(c.objects)
	cloned.comingClaims = maps.Clone(c.comingClaims)
	cloned.Notes = slices.Clip(c.Notes)
	cloned.added = slices.Clip(c.added)
	cloned.drained = slices.Clip(c.drained)
	return &cloned
}

// WithGang returns the cluster with a Gang in place of the one of that name.
func (c *Cluster) WithGang(g *v1alpha1.Gang) *Cluster {
	changed := c.clone()
	changed.put(plan.Gangs.Resource, g)
	return changed
}

// put adds objects, each in place of any earlier one of its name.
func (c *Cluster) put(resource *plan.Resource, objects ...plan.Object) {
	latest := map[plan.Key]plan.Object{}
	for _, obj := range objects {
		latest[plan.KeyOf(obj)] = obj
	}
	c.objects[resource] = slices.DeleteFunc(slices.Concat(c.objects[resource], objects), func(obj plan.Object) bool {
		replacement := latest[plan.KeyOf(obj)]
		return replacement != nil && replacement != obj
	})
}

func (c *Cluster) drop(resource *plan.Resource, goes func(plan.Object) bool) {
	c.objects[resource] = slices.DeleteFunc(slices.Clone(c.objects[resource]), goes)
}

// find returns nil if there is no such object.
func (c *Cluster) find(resource *plan.Resource, key plan.Key) plan.Object {
	for _, obj := range c.objects[resource] {
		if plan.KeyOf(obj) == key {
			return obj
		}
	}
	return nil
}

func all[T plan.Object](c *Cluster, resource plan.Typed[T]) []T {
	typed := make([]T, len(c.objects[resource.Resource]))
	for i, obj := range c.objects[resource.Resource] {
		typed[i] = obj.(T)
	}
	return typed
}
