package cli

import (
	"slices"
	"time"

	"github.com/spf13/pflag"

	"muster.dev/muster/internal/local/cluster"
)

// localFlags describe a local cluster.
type localFlags struct {
	set *pflag.FlagSet

	podFlags
	nodeFlags
	// lasting is set for a cluster that users talk to.
	lasting    bool
	controller string
	maxBackOff time.Duration
	trial      trialFlags
}

func newLocalFlags() *localFlags {
	f := &localFlags{set: pflag.NewFlagSet("local", pflag.ContinueOnError)}
	f.addTo(f.set)
	f.set.StringVar(&f.controller, "controller", string(cluster.Muster), "who runs the Jobs: muster, builtin or none")
	f.set.DurationVar(&f.maxBackOff, "max-backoff", 0,
		"retry a failed pod or container after at most this long, such as 1s (default: as Kubernetes does)")
	f.addNodeFlagsTo(f.set)
	f.trial.addTo(f.set)
	return f
}

// changed returns a flag that the user gave and that only a local cluster can honour, if any.
func (f *localFlags) changed() (name string) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && flag.Name != "trust" {
			name = flag.Name
		}
	})
	return name
}

func (f *localFlags) validate() error {
	if !slices.Contains([]cluster.JobController{cluster.Muster, cluster.Builtin, cluster.None}, f.jobController()) {
		return usageError("--controller is %q; it must be muster, builtin or none", f.controller)
	}
	if f.set.Changed("max-backoff") && f.maxBackOff < time.Second {
		return usageError("--max-backoff is %s; it must be at least 1s", f.maxBackOff)
	}
	if f.maxBackOff > 0 && f.jobController() == cluster.Builtin {
		return usageError("--max-backoff cannot go with --controller=builtin, whose back-off is fixed")
	}
	if err := f.parseNodes(); err != nil {
		return err
	}
	if err := f.parse(); err != nil {
		return err
	}
	return f.trial.parse(f.jobController() != cluster.None)
}

func (f *localFlags) jobController() cluster.JobController {
	return cluster.JobController(f.controller)
}
