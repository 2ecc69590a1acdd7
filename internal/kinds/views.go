package kinds

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"muster.dev/muster/internal/kinds/workload"
)

// ViewOf returns nil unless objects of a type are jobs or groups.
func (s Set) ViewOf(gvk schema.GroupVersionKind) *workload.Kind {
	if definition := s.Of(gvk); definition != nil {
		return cmp.Or(definition.Job, definition.Group)
	}
	return nil
}

// Views returns the kinds of jobs and of groups.
func (s Set) Views() (views []*workload.Kind) {
	for _, definition := range s {
		if view := cmp.Or(definition.Job, definition.Group); view != nil {
			views = append(views, view)
		}
	}
	return views
}

// GroupViews returns the kinds of groups.
func (s Set) GroupViews() []*workload.Kind {
	return slices.DeleteFunc(s.Views(), func(view *workload.Kind) bool { return !view.IsGroup() })
}

// StandsForAJob reports whether an object is the group of a job that the commands show in its own right.
func (s Set) StandsForAJob(kind *workload.Kind, obj metav1.Object) bool {
	owner := workload.OwnerOf(obj)
	return kind.IsGroup() && owner != nil && s.JobOf(owner.GroupVersionKind()) != nil
}

// TitleOf is the TYPE/NAME by which users know a job. That of a group is its owner's, if it has one.
func (s Set) TitleOf(kind *workload.Kind, obj metav1.Object) string {
	owner := workload.OwnerOf(obj)
	switch {
	case !kind.IsGroup() || owner == nil:
		return kind.Title(obj.GetName())
	case s.StandsForAJob(kind, obj):
		return s.JobOf(owner.GroupVersionKind()).Title(owner.Name)
	default:
		return owner.Title()
	}
}
