package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"muster.dev/muster/internal/client/submit"
)

// clusterFlags choose an existing cluster, as kubectl's do.
type clusterFlags struct{ kubeconfig, context string }

func (f *clusterFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig file (default: $KUBECONFIG or ~/.kube/config)")
	cmd.Flags().StringVar(&f.context, "context", "", "kubeconfig context (default: the current one)")
}

func (*clusterFlags) validate(cmd *cobra.Command) error {
	return notEmpty(cmd, "kubeconfig", "context")
}

// notEmpty keeps an unset shell variable from sending a command somewhere else than was meant.
func notEmpty(cmd *cobra.Command, flags ...string) error {
	for _, name := range flags {
		if flag := cmd.Flag(name); flag != nil && flag.Changed && flag.Value.String() == "" {
			return usageError("--%s is empty", name)
		}
	}
	return nil
}

func (f *clusterFlags) clientConfig() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: f.context}
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
}

// contextName is for flags that connect has taken. It returns "" within a pod that has no kubeconfig.
func (f *clusterFlags) contextName() string {
	raw, _ := f.clientConfig().RawConfig()
	return cmp.Or(f.context, raw.CurrentContext)
}

func (f *clusterFlags) load() (config *rest.Config, namespace string, err error) {
	kubeconfig := f.clientConfig()
	config, err = kubeconfig.ClientConfig()
	if err == nil {
		namespace, _, err = kubeconfig.Namespace()
	}
	switch {
	case clientcmd.IsEmptyConfig(err):
		return nil, "", usageError("no cluster is configured; set KUBECONFIG, or start a local one with 'muster up'")
	case err != nil:
		return nil, "", usageError("cannot use the kubeconfig: %w", err)
	}
	return config, namespace, nil
}

// connect also returns the namespace of the context.
func (f *clusterFlags) connect(cmd *cobra.Command) (*submit.Client, string, error) {
	if err := f.validate(cmd); err != nil {
		return nil, "", err
	}
	return f.newClient(cmd.Context())
}

func (f *clusterFlags) newClient(ctx context.Context) (*submit.Client, string, error) {
	config, namespace, err := f.load()
	if err != nil {
		return nil, "", err
	}
	client, err := submit.NewClient(ctx, config)
	return client, namespace, err
}
