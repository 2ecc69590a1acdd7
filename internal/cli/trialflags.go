package cli

import (
	"cmp"
	"math/rand/v2"
	"path/filepath"

	"github.com/spf13/pflag"

	"muster.dev/muster/internal/verify/faults"
)

// faultFlags choose the faults of a proxy.
type faultFlags struct {
	set  *pflag.FlagSet
	text string
	seed uint64
	mix  faults.Mix
}

func (f *faultFlags) addTo(set *pflag.FlagSet) {
	f.set = set
	set.StringVar(&f.text, "faults", "",
		"faults to inject: presets ("+faults.Presets()+") and settings such as lost-reply=0.1,lag=2s")
	set.Uint64Var(&f.seed, "seed", 0, "seed of the faults (default: a random one)")
}

func (f *faultFlags) injecting() bool { return f.set.Changed("faults") }

func (f *faultFlags) parse(canCrash bool) (err error) {
	switch seeded := f.set.Changed("seed"); {
	case !f.injecting() && seeded:
		return usageError("--seed needs --faults")
	case !f.injecting():
		return nil
	case !seeded:
		f.seed = uint64(rand.Uint32())
	}
	f.mix, err = faults.Parse(f.text, canCrash)
	if err != nil {
		return usageError("--faults: %w", err)
	}
	return nil
}

func (f *faultFlags) announce(notice func(string, ...any)) {
	if f.injecting() {
		notice("Injecting faults: --faults %s --seed %d", f.text, f.seed)
	}
}

// trialFlags put the controller of a local cluster to the test.
type trialFlags struct {
	faultFlags
	audit           bool
	history, report string
}

func (f *trialFlags) addTo(set *pflag.FlagSet) {
	f.faultFlags.addTo(set)
	set.BoolVar(&f.audit, "audit", false,
		"check the promises on every write; --faults, --history and --report imply it")
	set.StringVar(&f.history, "history", "",
		"save the audited writes in this file, for 'muster audit' and 'muster report'")
	set.StringVar(&f.report, "report", "", "write a timeline of the run to this HTML file")
}

func (f *trialFlags) wanted() bool {
	return f.audit || f.injecting() || f.history != "" || f.report != ""
}

func (f *trialFlags) checkFiles(inputs []string) error {
	if f.report != "" && filepath.Clean(f.report) == filepath.Clean(f.history) {
		return usageError("--report and --history name the same file")
	}
	return cmp.Or(checkWritable("history", f.history, inputs...), checkWritable("report", f.report, inputs...))
}
