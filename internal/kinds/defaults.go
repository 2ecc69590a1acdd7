package kinds

import (
	"strings"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/kind"
)

// Defaults is the content of --defaults-file. The zero value stands for no file.
type Defaults struct {
	configured map[kind.Name]kind.Reconcilers
}

// ParseDefaults gives the text of the file to each kind that reads it.
func (s Set) ParseDefaults(text []byte) (Defaults, error) {
	defaults := Defaults{configured: map[kind.Name]kind.Reconcilers{}}
	for _, definition := range s {
		if definition.Defaults == nil {
			continue
		}
		reconcilers, err := definition.Defaults.Parse(text)
		if err != nil {
			return Defaults{}, err
		}
		defaults.configured[definition.Name] = reconcilers
	}
	return defaults, nil
}

// DefaultsUsage is the help text of --defaults-file.
func (s Set) DefaultsUsage() string {
	var usages []string
	for _, definition := range s {
		if definition.Defaults != nil {
			usages = append(usages, definition.Defaults.Usage)
		}
	}
	return strings.Join(usages, "; ")
}

// ReconcilersFor returns what runs the objects of one kind, on a cluster that has gangs.
func (d Defaults) ReconcilersFor(resource *plan.Resource) []plan.Reconciler {
	return d.reconcilersOf(All.Of(resource.GroupVersionKind))(kind.Cluster{Gangs: true})
}

func (d Defaults) reconcilersOf(definition *kind.Definition) kind.Reconcilers {
	if reconcilers, configured := d.configured[definition.Name]; configured {
		return reconcilers
	}
	return definition.Reconcilers
}
