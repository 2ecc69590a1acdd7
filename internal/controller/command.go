package controller

import (
	"fmt"
	"log/slog"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/version"
)

// NewCommand returns the muster-controller command.
func NewCommand() *cobra.Command {
	var options Options
	var verbosity int
	var defaultsFile string
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	cmd := &cobra.Command{
		Use:          "muster-controller",
		Short:        "Run Jobs, Volcano Jobs, LoadTests and PodGuards on a cluster",
		Version:      version.Muster(),
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			options.LoadTests, _, err = ReadDefaults(defaultsFile)
			if err != nil {
				return err
			}
			log := logr.FromSlogHandler(
				slog.NewJSONHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.Level(-verbosity)}),
			)
			klog.SetLogger(log)
			ctrllog.SetLogger(log)
			kubeconfig := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{})
			config, err := kubeconfig.ClientConfig()
			if err == nil && options.LeaseNamespace == "" {
				options.LeaseNamespace, _, err = kubeconfig.Namespace()
			}
			if err != nil {
				return fmt.Errorf("find the cluster: %w", err)
			}
			return Run(cmd.Context(), config, options, log)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(
		&rules.ExplicitPath,
		"kubeconfig",
		"",
		"kubeconfig file (default: $KUBECONFIG, ~/.kube/config, or the pod's service account)",
	)
	flags.BoolVar(&options.LeaderElect, "leader-elect", true, "act only while holding the lease")
	flags.StringVar(
		&options.LeaseNamespace,
		"leader-elect-namespace",
		"",
		"namespace of the lease (default: the controller's own)",
	)
	flags.StringVar(
		&options.MetricsAddress,
		"metrics-bind-address",
		"127.0.0.1:8080",
		"address of /metrics, or 0 for none",
	)
	flags.StringVar(
		&options.HealthAddress,
		"health-probe-bind-address",
		"127.0.0.1:8081",
		"address of /healthz and /readyz, or 0 for none",
	)
	flags.StringVar(&options.ProfileAddress, "pprof-bind-address", "0", "address of /debug/pprof, or 0 for none")
	flags.Var((*kinds.List)(&options.Kinds), "kinds", kinds.Usage)
	flags.StringVar(
		&defaultsFile,
		"defaults-file",
		"",
		"images and pools of LoadTests, in the format of gRPC's controller",
	)
	flags.IntVarP(&verbosity, "verbosity", "v", 0, "log detail; 1 shows conflicts")
	return cmd
}
