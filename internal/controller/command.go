package controller

import (
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/version"
)

// commandFlags are the flags of muster-controller.
type commandFlags struct {
	Options
	kubeconfig   string
	defaultsFile string
	verbosity    int
}

// NewCommand returns the muster-controller command.
func NewCommand() *cobra.Command {
	var f commandFlags
	cmd := &cobra.Command{
		Use:          "muster-controller",
		Short:        "Run " + kinds.All.Titles() + " on a cluster",
		Version:      version.Muster(),
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE:         f.run,
	}
	f.addTo(cmd.Flags())
	return cmd
}

func (f *commandFlags) addTo(set *pflag.FlagSet) {
	set.StringVar(&f.kubeconfig, "kubeconfig", "",
		"kubeconfig file (default: $KUBECONFIG, ~/.kube/config, or the pod's service account)")
	set.BoolVar(&f.LeaderElect, "leader-elect", true, "act only while holding the lease")
	set.StringVar(&f.LeaseNamespace, "leader-elect-namespace", "",
		"namespace of the lease (default: the controller's own)")
	set.StringVar(&f.MetricsAddress, "metrics-bind-address", "127.0.0.1:8080", "address of /metrics, or 0 for none")
	set.StringVar(&f.HealthAddress, "health-probe-bind-address", "127.0.0.1:8081",
		"address of /healthz and /readyz, or 0 for none")
	set.StringVar(&f.ProfileAddress, "pprof-bind-address", "0", "address of /debug/pprof, or 0 for none")
	set.Var(&f.Kinds, "kinds", kinds.All.Usage())
	set.StringVar(&f.defaultsFile, "defaults-file", "", kinds.All.DefaultsUsage())
	set.DurationVar(&f.MaxBackOff, "max-backoff", 0,
		"the longest that a Job waits after a failure which counts against its limit (default: 10m)")
	set.IntVarP(&f.verbosity, "verbosity", "v", 0, "log detail; 1 shows conflicts")
}

func (f *commandFlags) run(cmd *cobra.Command, _ []string) (err error) {
	if f.MaxBackOff < 0 {
		return errors.New("--max-backoff is negative")
	}
	f.Defaults, _, err = ReadDefaults(f.defaultsFile)
	if err != nil {
		return err
	}
	log := startLogging(cmd.ErrOrStderr(), f.verbosity)
	config, err := f.findCluster()
	if err != nil {
		return fmt.Errorf("find the cluster: %w", err)
	}
	return Run(cmd.Context(), config, f.Options, log)
}

// findCluster also fills in the namespace of the lease, if no flag gave it.
func (f *commandFlags) findCluster() (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	kubeconfig := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{})
	config, err := kubeconfig.ClientConfig()
	if err == nil && f.LeaseNamespace == "" {
		f.LeaseNamespace, _, err = kubeconfig.Namespace()
	}
	return config, err
}

// startLogging returns a logger of JSON lines, and makes Kubernetes' libraries use it too.
func startLogging(w io.Writer, verbosity int) logr.Logger {
	handler := slog.NewJSONHandler(w, &slog.HandlerOptions{Level: slog.Level(-verbosity)})
	log := logr.FromSlogHandler(handler)
	klog.SetLogger(log)
	ctrllog.SetLogger(log)
	return log
}
