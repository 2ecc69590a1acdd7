package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"muster.dev/muster/internal/client/follow"
	"muster.dev/muster/internal/local/cluster"
	"muster.dev/muster/internal/podlog"
)

type upOptions struct {
	local   *localFlags
	dir     string
	verbose bool
	jobSets bool
	metrics listenAddress
}

func newUpCommand() *cobra.Command {
	o := upOptions{local: newLocalFlags()}
	o.local.lasting = true
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Start a local cluster and keep it until Ctrl-C",
		Example: `  muster up --simulate
  muster up --dir ~/.muster/dev
  muster up --simulate --metrics 8080`,
		Args: cobra.NoArgs,
		RunE: coded(func(cmd *cobra.Command, _ []string) error {
			return o.run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		}),
	}
	cmd.Flags().AddFlagSet(o.local.set)
	cmd.Flags().StringVar(&o.dir, "dir", "", "keep the cluster's state in this folder between starts")
	cmd.Flags().BoolVar(&o.jobSets, "jobsets", false, "also run JobSet's controller; a cluster in --dir keeps it")
	cmd.Flags().BoolVarP(&o.verbose, "verbose", "v", false, "show the logs of the cluster's components")
	cmd.Flags().Var(&o.metrics, "metrics", "serve the controller's metrics on this port, of 127.0.0.1 by default")
	return cmd
}

func (o *upOptions) run(ctx context.Context, stdout, stderr io.Writer) (err error) {
	if err := cmp.Or(o.local.validate(), o.local.trial.checkFiles(nil), o.checkMetrics()); err != nil {
		return err
	}
	if obstacles := o.local.tryIsolation(ctx); len(obstacles) > 0 {
		return usageError("%s", obstacles[0])
	}
	if err := o.local.prepareImages(ctx, follow.NewDisplay(io.Discard, stderr, "")); err != nil {
		return err
	}
	options := cluster.Options{Dir: o.dir, Logs: logsIf(o.verbose, stderr), MetricsAddress: o.metrics.String()}
	options.Replicas = true
	local, err := o.local.startControlPlane(ctx, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, local.Stop()) }()
	ctx, cancel := local.WhileRunning(ctx)
	defer cancel()
	if err := o.equip(ctx, local); err != nil {
		return blameContext(ctx, err)
	}
	display := follow.NewDisplay(io.Discard, stderr, podlog.Dir(local.Path("output")))
	trial, err := o.local.startWorkers(ctx, local, o.local.shapes(nil), display.Save)
	if err != nil {
		return blameContext(ctx, err)
	}
	if err := setPolicies(ctx, local, o.local.jobController() == cluster.Muster); err != nil {
		return blameContext(ctx, err)
	}
	if _, err := fmt.Fprintf(stdout, "export KUBECONFIG=%s\n", shellQuote(local.Kubeconfig())); err != nil {
		return err
	}
	o.local.trial.announce(display.Notice)
	if trial != nil && o.local.jobController() == cluster.None {
		display.Notice("Run the controller under test with the kubeconfig %s.", trial.kubeconfig())
	}
	if o.local.pods.SharesNetwork() {
		display.Notice("Pods share this machine's network, where Services have no names, addresses or variables.")
	}
	if o.metrics != "" {
		display.Notice("The controller's metrics are at http://%s/metrics.", o.metrics)
	}
	display.Notice("The cluster is ready. Pods' output goes to %s. Ctrl-C stops it.", local.Path("output"))
	<-ctx.Done()
	if cause := context.Cause(ctx); !errors.Is(cause, errInterrupted) {
		return cause
	}
	if trial == nil {
		return nil
	}
	display.Notice("Letting the cluster settle for the audit. A second Ctrl-C skips it.")
	history, err := trial.end(true)
	if err != nil {
		return err
	}
	return trial.judge(history, display.Notice)
}

// equip installs what the controller looks for as it starts.
func (o *upOptions) equip(ctx context.Context, local *cluster.Cluster) error {
	hadJobSet, err := local.HadJobSet(ctx)
	if err != nil {
		return err
	}
	var both errgroup.Group
	both.Go(func() error { return local.InstallCRDs(ctx) })
	if o.jobSets || hadJobSet {
		both.Go(func() error { return local.StartJobSet(ctx) })
	}
	return both.Wait()
}

// checkMetrics tries the address, since the controller would fail on it only after the cluster was called ready.
func (o *upOptions) checkMetrics() error {
	if o.metrics == "" {
		return nil
	}
	if o.local.jobController() != cluster.Muster {
		return usageError("--metrics are those of Muster's controller, and --controller is %q", o.local.controller)
	}
	listener, err := net.Listen("tcp", o.metrics.String())
	if err != nil {
		return usageError("--metrics: %v", err)
	}
	return listener.Close()
}

// setPolicies sets both at once, since each takes up to a second to come into force.
func setPolicies(ctx context.Context, local *cluster.Cluster, forMuster bool) error {
	var both errgroup.Group
	both.Go(func() error { return local.HandJobsToMuster(ctx, forMuster) })
	both.Go(func() error { return local.GateVolcanoPods(ctx, forMuster) })
	return both.Wait()
}

var shellSafe = regexp.MustCompile(`^[\w./-]+$`)

func shellQuote(text string) string {
	if shellSafe.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
