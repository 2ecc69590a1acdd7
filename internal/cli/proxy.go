package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/client-go/discovery"

	"muster.dev/muster/internal/access"
	"muster.dev/muster/internal/client/follow"
	"muster.dev/muster/internal/local/scratch"
	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/internal/verify/faults"
)

type proxyOptions struct {
	faultFlags
	clusterFlags
	port uint16
}

func newProxyCommand() *cobra.Command {
	var o proxyOptions
	cmd := &cobra.Command{
		Use:   "proxy",
		Short: "Put faults between any controller and a cluster",
		Long: `Proxy serves a cluster's API on loopback, with faults, until Ctrl-C. It prints the path of a
kubeconfig for the controller under test, which then acts with your rights on that cluster.`,
		Example: `  muster proxy --faults lossy --context kind-dev
  muster proxy --faults lost-reply=0.1,lag:pods=2s --seed 7`,
		Args: cobra.NoArgs,
		RunE: coded(func(cmd *cobra.Command, _ []string) error {
			if err := errors.Join(o.parse(false), o.validate(cmd)); err != nil {
				return err
			}
			return o.run(cmd.Context(), cmd.OutOrStdout(), follow.NewDisplay(io.Discard, cmd.ErrOrStderr(), ""))
		}),
	}
	o.faultFlags.addTo(cmd.Flags())
	o.clusterFlags.addTo(cmd)
	cmd.Flags().Uint16Var(&o.port, "port", 0, "port on loopback (default: a free one)")
	_ = cmd.MarkFlagRequired("faults")
	return cmd
}

func (o *proxyOptions) run(ctx context.Context, stdout io.Writer, display *follow.Display) error {
	upstream, _, err := o.load()
	if err != nil {
		return err
	}
	client, err := discovery.NewDiscoveryClientForConfig(upstream)
	if err == nil {
		err = client.RESTClient().Get().AbsPath("/version").Do(ctx).Error()
	}
	if err != nil {
		return usageError("cannot reach the cluster: %w", err)
	}
	var mu sync.Mutex
	fired := map[faults.Name]int{}
	count := func(fault faults.Name, _ string) {
		mu.Lock()
		defer mu.Unlock()
		fired[fault]++
	}
	proxy, err := faults.Start(upstream, faults.Options{Mix: o.mix, Seed: o.seed, Port: int(o.port), OnFault: count})
	if errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, os.ErrPermission) {
		return usageError("--port: %w", err)
	}
	if err != nil {
		return err
	}
	o.announce(display.Notice)
	err = offer(ctx, proxy, stdout)
	proxy.Stop()
	mu.Lock()
	defer mu.Unlock()
	display.Notice("Faults fired: %s", audit.Tally(fired))
	return err
}

// offer keeps a kubeconfig for the proxy until ctx ends.
func offer(ctx context.Context, proxy *faults.Proxy, stdout io.Writer) error {
	scratch.ClearAbandoned()
	dir, err := scratch.New()
	if err != nil {
		return err
	}
	path := filepath.Join(dir.Path, "kubeconfig")
	err = access.WriteKubeconfig(proxy.Config, path)
	if err == nil {
		_, err = fmt.Fprintf(stdout, "export KUBECONFIG=%s\n", shellQuote(path))
	}
	if err == nil {
		<-ctx.Done()
	}
	return errors.Join(err, dir.Remove())
}
