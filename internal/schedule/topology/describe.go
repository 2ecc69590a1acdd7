package topology

import (
	"fmt"
	"slices"
	"strings"

	"muster.dev/muster/api/v1alpha1"
)

// mostNamed is how many domains of a level a description names.
const mostNamed = 4

// Describe puts a gang's domains into words, as in "rack-1, rack-2 (example.com/rack)". It returns "" for none.
func Describe(domains []v1alpha1.Domain) string {
	var levels []string
	names := map[string][]string{}
	for _, domain := range domains {
		if names[domain.Level] == nil {
			levels = append(levels, domain.Level)
		}
		names[domain.Level] = append(names[domain.Level], domain.Name)
	}
	var clauses []string
	for _, level := range levels {
		all := slices.Compact(slices.Sorted(slices.Values(names[level])))
		var shown []string
		for _, name := range all[:min(len(all), mostNamed)] {
			shown = append(shown, ShortName(name))
		}
		clause := strings.Join(shown, ", ")
		if len(all) > mostNamed {
			clause += fmt.Sprintf(" and %d more", len(all)-mostNamed)
		}
		clauses = append(clauses, clause+" ("+level+")")
	}
	return strings.Join(clauses, " and ")
}
