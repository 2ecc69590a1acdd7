// Package view gives tests of pure decisions the engine's own view of some objects.
package view

import (
	"strconv"
	"testing"

	"muster.dev/muster/internal/client/view"
	"muster.dev/muster/internal/core/plan"
)

// Objects are by resource.
type Objects = view.Objects

// Of returns a view in which all watched resources are listed. It takes over the objects.
func Of(t testing.TB, watches []plan.Watch, objects Objects) plan.View {
	for _, list := range objects {
		for i, obj := range list {
			obj.SetResourceVersion(strconv.Itoa(i + 1))
		}
	}
	made, err := view.Of(t.Context(), watches, objects)
	if err != nil {
		t.Fatal(err)
	}
	return made
}
