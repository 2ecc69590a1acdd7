package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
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
	// pull is nil until prepareImages has set it.
	pull profile.PullFunc

	simulate              bool
	simulation            profile.Simulation
	network               string
	mounts, env, archives []string
}

func (f *podFlags) addTo(set *pflag.FlagSet) {
	const (
		images    = "pull each container's image and run the container in it"
		loadImage = "with --images, use the images in an archive from docker save, podman or skopeo; may be repeated"
		mount     = "show a file or folder in every container, as SRC:DST or SRC:DST:ro; may be repeated"
		env       = "set a variable in every container, as NAME=VALUE, or NAME for your own; may be repeated"
		network   = "the pods' network: isolated, outbound to add a way out, or host for that of this machine"
		trust     = "run the pods' commands on this machine, with your rights and no isolation"
		simulate  = "execute nothing: containers end as the two flags below, or pod annotations, say"
		duration  = "how long a simulated container runs, such as 5s or forever (default 1s)"
		exitCodes = `simulated exit codes by attempt, optionally by index, such as "0;3-5=1,1,0" (default 0)`
	)
	set.BoolVar(&f.pods.Images, "images", false, images)
	set.StringArrayVar(&f.archives, "load-image", nil, loadImage)
	set.StringArrayVar(&f.mounts, "mount", nil, mount)
	set.StringArrayVar(&f.env, "env", nil, env)
	set.StringVar(&f.network, "network", "isolated", network)
	set.BoolVar(&f.pods.Trusted, "trust", false, trust)
	set.BoolVar(&f.simulate, "simulate", false, simulate)
	set.StringVar(&f.simulation.Duration, "simulate-duration", "", duration)
	set.StringVar(&f.simulation.ExitCodes, "simulate-exit-codes", "", exitCodes)
}

func (f *podFlags) parse() error {
	if err := f.checkCombination(); err != nil {
		return err
	}
	if err := f.simulation.Validate(); err != nil {
		return exitError{code: exitUsage, cause: err}
	}
	f.pods.HostNetwork = f.network == "host"
	f.pods.Outbound = f.network == "outbound"
	if f.simulate {
		f.simulation.Servers = simulatedServers
		f.pods.Simulation = &f.simulation
	}
	f.pods.Env = map[string]string{}
	for _, text := range f.env {
		name, value, given := strings.Cut(text, "=")
		if !given {
			value, given = os.LookupEnv(name)
		}
		if !given || name == "" {
			return usageError("--env is %q; it must be NAME=VALUE, or the name of a variable that is set", text)
		}
		f.pods.Env[name] = value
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

func (f *podFlags) checkCombination() error {
	switch {
	case !slices.Contains([]string{"isolated", "outbound", "host"}, f.network):
		return usageError("--network is %q; it must be isolated, outbound or host", f.network)
	case f.pods.Trusted && f.network == "outbound":
		return usageError("--network=outbound needs isolation; with --trust, pods are on this machine's network")
	case !f.simulate && f.simulation.Duration+f.simulation.ExitCodes != "":
		return usageError("--simulate-duration and --simulate-exit-codes need --simulate")
	case f.pods.Trusted && len(f.mounts) > 0:
		return usageError("--mount needs isolation; with --trust, pods see this machine's files where they are")
	case f.pods.Images && f.pods.Trusted:
		return usageError("--images needs isolation, and cannot go with --trust")
	case f.pods.Images && f.simulate:
		return usageError("--images cannot go with --simulate, which executes nothing")
	case !f.pods.Images && len(f.archives) > 0:
		return usageError("--load-image needs --images")
	default:
		return nil
	}
}

func parseMount(text string) (profile.Mount, error) {
	paths, readOnly := strings.CutSuffix(strings.TrimSuffix(text, ":rw"), ":ro")
	colon := strings.LastIndex(paths, ":/")
	target := filepath.Clean(paths[colon+1:])
	if colon < 1 || target == "/" {
		const form = "SRC:DST or SRC:DST:ro, with an absolute DST other than /"
		return profile.Mount{}, usageError("--mount is %q; it must be %s", text, form)
	}
	source, err := filepath.Abs(paths[:colon])
	if err == nil {
		source, err = filepath.EvalSymlinks(source)
	}
	if err != nil {
		return profile.Mount{}, usageError("--mount: %w", err)
	}
	return profile.Mount{Source: source, Target: target, ReadOnly: readOnly, Foreign: true}, nil
}

// options returns the flags' choices, with the users that this machine gives isolated pods.
func (f *podFlags) options() profile.Options {
	options := f.pods
	if options.Isolated() {
		options.Users = sandbox.Users()
	}
	return options
}

// tryIsolation returns an obstacle if pods are to be isolated and this machine cannot do that.
func (f *podFlags) tryIsolation(ctx context.Context) []manifest.Obstacle {
	// With --images, prepareImages has tried already.
	if !f.pods.Isolated() || f.pods.Images {
		return nil
	}
	err := tryIsolation(ctx)
	if err == nil || ctx.Err() != nil {
		return nil
	}
	const otherwise = "Or read the manifests and pass --trust to run them with your rights, " +
		"or pass --simulate to execute nothing."
	return []manifest.Obstacle{{
		Problem: "this machine cannot isolate pods: " + err.Error(),
		Remedy:  sandbox.Explain(err) + "\n  " + otherwise,
	}}
}

func tryIsolation(ctx context.Context) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	return cluster.TryIsolation(ctx, executable)
}
