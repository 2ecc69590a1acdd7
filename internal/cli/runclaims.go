package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"muster.dev/muster/internal/local/cluster"
	"muster.dev/muster/internal/local/results"
)

const shownClaims = 10

// prepareOutputDir finds a folder that cannot be written before the run, and not after it.
func (o *runOptions) prepareOutputDir() error {
	if o.outputDir == "" {
		return nil
	}
	if !o.local.pods.Isolated() {
		return usageError("--output-dir saves claims, and with --simulate or --trust no pod mounts one")
	}
	if err := os.MkdirAll(o.outputDir, 0o750); err != nil {
		return usageError("--output-dir: %w", err)
	}
	probe, err := os.MkdirTemp(o.outputDir, ".partial-")
	if err != nil {
		return usageError("--output-dir: cannot write in %s: %w", o.outputDir, errors.Unwrap(err))
	}
	return os.Remove(probe)
}

// handOverClaims comes last in a local run, however that has ended. It prints its own failure, since the run may
// have another to return.
func (r *run) handOverClaims(local *cluster.Cluster) error {
	claims, err := local.Results()
	switch {
	case err != nil:
		err = fmt.Errorf("find the claims: %w", err)
	case r.outputDir == "":
		r.warnOfDiscarding(claims)
	case len(claims) == 0:
		r.display.Notice("No pod has mounted a claim, so nothing was saved in %s.", r.outputDir)
	default:
		var notices string
		notices, err = local.SaveResults(r.outputDir)
		for line := range strings.Lines(notices) {
			r.display.Notice("%s", strings.TrimSuffix(line, "\n"))
		}
	}
	if err != nil {
		r.display.Notice("Cannot save the results: %v", err)
		return exitError{code: exitInternal}
	}
	return nil
}

func (r *run) warnOfDiscarding(claims []results.Claim) {
	var names []string
	for _, claim := range claims {
		if !claim.Empty() {
			names = append(names, claim.Name)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) > shownClaims {
		names = append(names[:shownClaims], fmt.Sprintf("and %d more", len(names)-shownClaims))
	}
	if len(names) > 0 {
		const discarding = "Discarding what pods wrote to these claims: %s. To keep it, pass --output-dir DIR."
		r.display.Notice(discarding, strings.Join(names, ", "))
	}
}
