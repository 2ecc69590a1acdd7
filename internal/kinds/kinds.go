// Package kinds lists the kinds that Muster runs, and works out all that follows from that list.
package kinds

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/batchjob"
	"muster.dev/muster/internal/kinds/cronjob"
	"muster.dev/muster/internal/kinds/jobflow"
	"muster.dev/muster/internal/kinds/jobset"
	"muster.dev/muster/internal/kinds/kind"
	"muster.dev/muster/internal/kinds/loadtest"
	"muster.dev/muster/internal/kinds/podgroup"
	"muster.dev/muster/internal/kinds/podguard"
	"muster.dev/muster/internal/kinds/volcanojob"
	"muster.dev/muster/internal/kinds/workload"
)

// All is the list of kinds. A new kind needs a line here, and nothing else outside its own folder.
var All = Set{
	batchjob.Definition,
	volcanojob.Definition,
	loadtest.Definition,
	podguard.Definition,
	podgroup.Definition,
	cronjob.Definition,
	jobflow.Definition,
	jobset.Definition,
}

// Set is a list of kinds, in the order in which users see them.
type Set []*kind.Definition

// Of returns the kind whose objects have a type, or nil.
func (s Set) Of(gvk schema.GroupVersionKind) *kind.Definition {
	for _, definition := range s {
		if definition.Resource.GroupVersionKind == gvk {
			return definition
		}
	}
	return nil
}

// JobOf returns nil unless objects of a type are jobs.
func (s Set) JobOf(gvk schema.GroupVersionKind) *workload.Kind {
	if definition := s.Of(gvk); definition != nil && definition.IsJob() {
		return definition.Job
	}
	return nil
}

// Jobs returns the kinds that are jobs.
func (s Set) Jobs() Set {
	return slices.DeleteFunc(slices.Clone(s), func(d *kind.Definition) bool { return !d.IsJob() })
}

// Watched returns every resource that the controller may watch, ordered by name.
func (s Set) Watched() (resources []*plan.Resource) {
	everything := Choice{Presence: func(*plan.Resource) plan.Presence { return plan.Present }}
	for _, reconciler := range everything.reconcilers(s, Defaults{}) {
		for _, watch := range reconciler.Watches() {
			resources = append(resources, watch.Resource)
		}
	}
	slices.SortFunc(resources, func(a, b *plan.Resource) int {
		return cmp.Compare(a.GroupResource().String(), b.GroupResource().String())
	})
	return slices.Compact(resources)
}

// Custom returns the resources that need a CRD, ordered by the name of the CRD.
func (s Set) Custom() []*plan.Resource {
	return slices.DeleteFunc(s.Watched(), func(r *plan.Resource) bool { return !r.IsCustom() })
}

// Installed returns those of the custom resources whose CRDs come with Muster.
func (s Set) Installed() []*plan.Resource {
	return slices.DeleteFunc(s.Custom(), func(r *plan.Resource) bool { return s.IsExternal(r.GroupVersionKind) })
}

// IsExternal reports whether a type is that of a kind which keeps its own project's CRD and controller.
func (s Set) IsExternal(gvk schema.GroupVersionKind) bool {
	definition := s.Of(gvk)
	return definition != nil && definition.External
}

// Scheme returns a scheme with the type of every resource that the controller may watch.
func (s Set) Scheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	for _, resource := range s.Watched() {
		if resource.IsCustom() {
			utilruntime.Must(resource.AddToScheme(scheme))
		} else {
			scheme.AddKnownTypeWithName(resource.GroupVersionKind, resource.New())
		}
	}
	return scheme
}
