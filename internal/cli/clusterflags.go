package cli

import (
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// clusterFlags choose an existing cluster, as kubectl's do.
type clusterFlags struct{ kubeconfig, context string }

func (*clusterFlags) validate(cmd *cobra.Command) error {
	for _, name := range []string{"kubeconfig", "context"} {
		// An unset shell variable must not send a command somewhere else than was meant.
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
			return usageError("--%s is empty", name)
		}
	}
	return nil
}

func (f *clusterFlags) load() (config *rest.Config, namespace string, err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	kubeconfig := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.context})
	if config, err = kubeconfig.ClientConfig(); err == nil {
		namespace, _, err = kubeconfig.Namespace()
	}
	if err != nil {
		return nil, "", usageError("cannot use the kubeconfig: %w", err)
	}
	return config, namespace, nil
}
