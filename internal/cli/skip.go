package cli

import (
	"slices"
	"strings"

	"muster.dev/muster/internal/client/manifest"
)

// skipKinds drops the objects that --skip-kind names, and says so.
func (in *input) skipKinds() {
	var kept []manifest.Object
	var kinds []string
	skipped := map[string]int{}
	for _, obj := range in.objects {
		kind := obj.GroupVersionKind().GroupKind()
		names := func(name string) bool {
			return strings.EqualFold(name, kind.Kind) || strings.EqualFold(name, kind.String())
		}
		if !slices.ContainsFunc(in.skipped, names) {
			kept = append(kept, obj)
			continue
		}
		if skipped[kind.String()] == 0 {
			kinds = append(kinds, kind.String())
		}
		skipped[kind.String()]++
	}
	in.objects = kept
	for _, kind := range kinds {
		in.notice("--skip-kind: objects of the kind %s left out: %d", kind, skipped[kind])
	}
}
