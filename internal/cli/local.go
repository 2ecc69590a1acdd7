package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/kinds/jobset"
	"muster.dev/muster/internal/kinds/loadtest"
	"muster.dev/muster/internal/local/cluster"
	"muster.dev/muster/internal/local/node"
	"muster.dev/muster/internal/podlog"
)

// simulatedServers select the pods that never end by themselves: a LoadTest's workers serve until its driver is done.
var simulatedServers = []string{fmt.Sprintf("%s in (%s,%s)", grpcv1.RoleLabel, grpcv1.ServerRole, grpcv1.ClientRole)}

// startControlPlane starts etcd and the API server. It fills in the options that are the same for every command.
func (f *localFlags) startControlPlane(ctx context.Context, options cluster.Options) (*cluster.Cluster, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	defaults, err := json.Marshal(loadtest.WithoutImages)
	if err != nil {
		return nil, err
	}
	options.Executable = executable
	options.MaxBackOff = f.maxBackOff
	options.ControllerFiles = map[string][]byte{"defaults-file": defaults}
	return cluster.Start(ctx, options)
}

// equip installs the CRDs, the policy of PodGroups and JobSet if the items need them. Each takes a moment, for which a
// plain Job need not wait.
func equip(ctx context.Context, local *cluster.Cluster, items []submit.Item, controller cluster.JobController) error {
	podGroups := controller == cluster.Muster && submit.NeedPodGroups(items)
	var all errgroup.Group
	if podGroups || submit.NeedCRDs(items) {
		all.Go(func() error { return local.InstallCRDs(ctx, submit.UnusedCRDs(items)...) })
	}
	if podGroups {
		all.Go(func() error { return local.GateVolcanoPods(ctx, true) })
	}
	if slices.ContainsFunc(items, isJobSet) {
		all.Go(func() error { return local.StartJobSet(ctx) })
	}
	return all.Wait()
}

// isJobSet takes any version, so that the preflight can name the one that is served.
func isJobSet(item submit.Item) bool {
	return item.Object.GroupVersionKind().GroupKind() == jobset.JobSets.GroupKind()
}

// startWorkers starts all that makes a control plane run jobs. It returns a trial if the flags ask for one.
func (f *localFlags) startWorkers(
	ctx context.Context,
	local *cluster.Cluster,
	nodes []node.Shape,
	output func(podlog.Line),
) (t *trial, err error) {
	if f.autoscale > 0 {
		if err := local.LetQueuesAutoscale(ctx); err != nil {
			return nil, err
		}
	}
	switch which := f.jobController(); {
	case f.trial.wanted():
		t, err = startTrial(&f.trial, local, which)
	case which != cluster.None:
		_, err = local.StartJobController(which, local.Kubeconfig())
	}
	if err != nil {
		return nil, err
	}
	config := node.Config{Options: f.options(), KeepLogs: f.lasting, Pull: f.pull, Spares: f.spares()}
	config.KeepResults = !f.lasting
	return t, local.StartNodes(ctx, nodes, config, func(line podlog.Line) {
		output(line)
		if t != nil {
			t.logs.Add(line)
		}
	})
}

func logsIf(verbose bool, w io.Writer) io.Writer {
	if verbose {
		return w
	}
	return nil
}
