package cli

import (
	"cmp"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"muster.dev/muster/internal/client/follow"
	"muster.dev/muster/internal/local/cluster"
)

type runOptions struct {
	clusterFlags
	input
	local *localFlags
	fit   bool
	// outputDir gets the data of claims.
	outputDir string

	keep              bool
	output            format
	logDir            string
	timeout           time.Duration
	failFast, verbose bool
	junit             string
	limits            []string
	concurrency       follow.Concurrency
}

func newRunCommand() *cobra.Command {
	o := &runOptions{local: newLocalFlags()}
	cmd := &cobra.Command{
		Use:   "run FILE...",
		Short: "Run the jobs in manifests to their end",
		Long: `Run starts a local cluster, applies the files, follows every job in them, and cleans up.
Pods are isolated from this machine's files and network. They run its programs, or with --images their images'.

Exit codes: 0 all jobs succeeded, 1 a job failed, 2 bad input or usage,
3 timed out or cannot progress, 4 a promise was broken, 5 Muster's own error.`,
		Example: `  muster run job.yaml
  muster run --images job.yaml
  muster run -k overlays/ci --output-dir results --max-backoff 1s
  muster run --simulate --fit -o yaml manifests/
  muster run --simulate --faults all job.yaml
  muster run --context staging job.yaml`,
		RunE: whileRead(errNoReader, coded(func(cmd *cobra.Command, _ []string) error {
			if err := o.validate(cmd); err != nil {
				return err
			}
			return newRun(o, cmd).execute(cmd.Context())
		})),
	}
	o.local.set.BoolVar(&o.fit, "fit", false, "add the nodes that the input needs to run all its pods at once")
	o.local.set.StringVar(&o.outputDir, "output-dir", "", "save the data of claims here, as NAMESPACE/CLAIM")
	flags := cmd.Flags()
	flags.AddFlagSet(o.local.set)
	o.input.addTo(cmd)
	o.output.addTo(cmd, "json", "yaml")
	cmd.Flag("output").Usage = "print only the final job objects on standard output: json or yaml"
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "run on the cluster of this kubeconfig instead of locally")
	flags.StringVar(&o.context, "context", "", "run on the cluster of this kubeconfig context instead of locally")
	flags.BoolVar(&o.keep, "keep", false, "on an existing cluster, leave what the run created")
	flags.StringVar(&o.logDir, "log-dir", "", "also save pods' output here, as NAMESPACE/POD/CONTAINER.log")
	flags.StringVar(&o.junit, "junit", "", "write a JUnit report with a case for each job to this file")
	flags.StringSliceVarP(&o.limits, "concurrency", "c", nil,
		"submit at most so many jobs of a group at once, as [GROUP:]N; may be repeated")
	flags.StringVar(&o.concurrency.Annotation, "annotation-key", "pool",
		"the annotation whose value groups jobs for --concurrency and --junit")
	flags.DurationVar(&o.timeout, "timeout", 0, "give up this long after the jobs are submitted")
	flags.BoolVar(&o.failFast, "fail-fast", false, "end the run at the first job that fails")
	flags.BoolVarP(&o.verbose, "verbose", "v", false, "show the logs of the local cluster's components")
	return cmd
}

func (o *runOptions) remote() bool { return cmp.Or(o.kubeconfig, o.context) != "" }

func (o *runOptions) validate(cmd *cobra.Command) error {
	if err := cmp.Or(o.clusterFlags.validate(cmd), notEmpty(cmd, "output-dir")); err != nil {
		return err
	}
	switch {
	case o.timeout < 0:
		return usageError("--timeout is negative")
	case o.remote() && o.local.changed() != "":
		const localOnly = "--%s is for the local cluster, and cannot go with --context or --kubeconfig"
		return usageError(localOnly, o.local.changed())
	case !o.remote() && o.keep:
		return usageError("--keep needs --context or --kubeconfig; use 'muster up' for a local cluster that stays")
	case o.local.jobController() == cluster.None:
		return usageError("with --controller=none, no job could ever run")
	}
	if err := o.local.validate(); err != nil {
		return err
	}
	if err := o.parseLimits(); err != nil {
		return err
	}
	return o.prepareOutputs()
}

// prepareOutputs finds a path that cannot be written before the run, and not after it.
func (o *runOptions) prepareOutputs() error {
	// This folder comes first, since the reports may go into it.
	if err := o.prepareOutputDir(); err != nil {
		return err
	}
	if err := checkWritable("junit", o.junit, o.files...); err != nil {
		return err
	}
	if err := o.local.trial.checkFiles(o.files); err != nil {
		return err
	}
	if o.logDir == "" {
		return nil
	}
	if err := os.MkdirAll(o.logDir, 0o750); err != nil {
		return usageError("--log-dir: %w", err)
	}
	return nil
}

func (o *runOptions) parseLimits() error {
	o.concurrency.Limits = map[string]int{}
	for _, text := range o.limits {
		colon := strings.LastIndex(text, ":")
		limit, err := strconv.Atoi(text[colon+1:])
		if err != nil || limit < 1 {
			return usageError("--concurrency is %q; it must be N or GROUP:N, with N at least 1", text)
		}
		o.concurrency.Limits[text[:max(colon, 0)]] = limit
	}
	return nil
}
