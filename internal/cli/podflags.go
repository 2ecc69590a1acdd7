package cli

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/local/cluster"
	"muster.dev/muster/internal/local/profile"
	"muster.dev/muster/internal/local/sandbox"
)

// podFlags say how a local cluster runs pods.
type podFlags struct {
	pods profile.Options

	simulate    bool
	simulation  profile.Simulation
	network     string
	mounts, env []string
}

func (f *podFlags) addTo(set *pflag.FlagSet) {
	set.StringArrayVar(
		&f.mounts,
		"mount",
		nil,
		"show a file or folder in every container, as SRC:DST or SRC:DST:ro; may be repeated",
	)
	set.StringArrayVar(
		&f.env,
		"env",
		nil,
		"set a variable in every container, as NAME=VALUE, or NAME for your own; may be repeated",
	)
	set.StringVar(&f.network, "network", "isolated", "the pods' network: isolated, or host for that of this machine")
	set.BoolVar(
		&f.pods.Trusted,
		"trust",
		false,
		"run the pods' commands on this machine, with your rights and no isolation",
	)
	set.BoolVar(
		&f.simulate,
		"simulate",
		false,
		"execute nothing: containers end as the two flags below, or pod annotations, say",
	)
	set.StringVar(
		&f.simulation.Duration,
		"simulate-duration",
		"",
		`how long a simulated container runs, such as 5s or forever (default 1s)`,
	)
	set.StringVar(
		&f.simulation.ExitCodes,
		"simulate-exit-codes",
		"",
		`simulated exit codes by attempt, optionally by index, such as "0;3-5=1,1,0" (default 0)`,
	)
}

func (f *podFlags) parse() error {
	switch {
	case f.network != "isolated" && f.network != "host":
		return usageError("--network is %q; it must be isolated or host", f.network)
	case !f.simulate && f.simulation.Duration+f.simulation.ExitCodes != "":
		return usageError("--simulate-duration and --simulate-exit-codes need --simulate")
	case f.pods.Trusted && len(f.mounts) > 0:
		return usageError("--mount needs isolation; with --trust, pods see this machine's files where they are")
	}
	if err := f.simulation.Validate(); err != nil {
		return exitError{code: exitUsage, cause: err}
	}
	f.pods.HostNetwork = f.network == "host"
	f.pods.Env = map[string]string{}
	if f.simulate {
		f.simulation.Servers = simulatedServers
		f.pods.Simulation = &f.simulation
	}
	for _, text := range f.env {
		name, value, given := strings.Cut(text, "=")
		if !given {
			value, given = os.LookupEnv(name)
		}
		f.pods.Env[name] = value
		if !given || name == "" {
			return usageError("--env is %q; it must be NAME=VALUE, or the name of a variable that is set", text)
		}
	}
	for _, text := range f.mounts {
		mount, err := parseMount(text)
		if err != nil {
			return err
		}
		f.pods.Mounts = append(f.pods.Mounts, mount)
	}
	return nil
}

func parseMount(text string) (profile.Mount, error) {
	paths, readOnly := strings.CutSuffix(strings.TrimSuffix(text, ":rw"), ":ro")
	colon := strings.LastIndex(paths, ":/")
	if colon < 1 || filepath.Clean(paths[colon+1:]) == "/" {
		return profile.Mount{}, usageError(
			"--mount is %q; it must be SRC:DST or SRC:DST:ro, with an absolute DST other than /",
			text,
		)
	}
	source, err := filepath.Abs(paths[:colon])
	if err == nil {
		source, err = filepath.EvalSymlinks(source)
	}
	if err != nil {
		return profile.Mount{}, usageError("--mount: %w", err)
	}
	return profile.Mount{
		Source:   source,
		Target:   filepath.Clean(paths[colon+1:]),
		ReadOnly: readOnly,
		Foreign:  true,
	}, nil
}

// tryIsolation returns an obstacle if pods are to be isolated and this machine cannot do that.
func (f *podFlags) tryIsolation(ctx context.Context) []manifest.Obstacle {
	if !f.pods.Isolated() {
		return nil
	}
	executable, err := os.Executable()
	if err == nil {
		err = cluster.TryIsolation(ctx, executable)
	}
	if err == nil || ctx.Err() != nil {
		return nil
	}
	return []manifest.Obstacle{
		{
			Problem: "this machine cannot isolate pods: " + err.Error(),
			Remedy: sandbox.Explain(
				err,
			) + "\n  Or read the manifests and pass --trust to run them with your rights, or pass --simulate to execute nothing.",
		},
	}
}
