package cli

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"muster.dev/muster/internal/client/follow"
	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/client/preflight"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/local/cluster"
	"muster.dev/muster/internal/local/profile"
	"muster.dev/muster/internal/podlog"
)

const (
	// stallPatience outlasts the moments in which the scheduler or a quota has yet to notice free room.
	stallPatience = 3 * time.Second
	// A pod of no gang looks stalled until its node has come.
	stallPatienceWithAutoscaler = 10 * time.Second
	// Under faults, a job can look stalled for as long as its controller is backing off.
	stallPatienceUnderFaults = 45 * time.Second
	withdrawTimeout          = 30 * time.Second
)

// run is one execution of "muster run".
type run struct {
	*runOptions
	stdin   io.Reader
	stdout  io.Writer
	display *follow.Display
	// nodes are the Node objects of the input, for a local cluster.
	nodes []*corev1.Node
}

func newRun(o *runOptions, cmd *cobra.Command) *run {
	podOutput := cmd.OutOrStdout()
	if o.output.structured() {
		podOutput = cmd.ErrOrStderr()
	}
	display := follow.NewDisplay(podOutput, cmd.ErrOrStderr(), podlog.Dir(o.logDir))
	o.notice = display.Notice
	return &run{runOptions: o, stdin: cmd.InOrStdin(), stdout: cmd.OutOrStdout(), display: display}
}

func (r *run) execute(ctx context.Context) error {
	if err := r.read(ctx, r.stdin); err != nil {
		return err
	}
	if r.remote() {
		return r.executeRemotely(ctx)
	}
	if err := r.local.prepareImages(ctx, r.display); err != nil {
		return err
	}
	return r.executeLocally(ctx)
}

func (r *run) executeLocally(ctx context.Context) (err error) {
	controller := r.local.jobController()
	nodes, obstacles := nodesAmong(r.objects)
	r.nodes = nodes
	r.obstacles = append(r.obstacles, obstacles...)
	items := submit.Prepare(r.objects, cmp.Or(r.namespace, metav1.NamespaceDefault), controller == cluster.Muster)
	for _, item := range items {
		if controller == cluster.Builtin && (jobs.QueueOf(item.Object) != "" || len(item.Steps) > 0) {
			obstacle := item.Obstacle("", "the built-in controller runs no gangs", "Leave out --controller.")
			r.obstacles = append(r.obstacles, obstacle)
		}
	}
	r.obstacles = append(r.obstacles, follow.CheckOrder(items)...)
	classes := submit.MissingClasses(items)
	items = append(classes, items...)
	// Isolation is tried while the control plane starts, so that it adds no time.
	isolation := make(chan []manifest.Obstacle, 1)
	go func() { isolation <- r.local.tryIsolation(ctx) }()
	options := cluster.Options{Logs: logsIf(r.verbose, r.display), Replicas: needReplicas(items)}
	local, err := r.local.startControlPlane(ctx, options)
	r.obstacles = append(r.obstacles, <-isolation...)
	if err != nil {
		return err
	}
	ctx, cancel := local.WhileRunning(ctx)
	defer cancel()
	defer func() { err = cmp.Or(blameContext(ctx, err), local.Stop()) }()
	if err := equipForLaunchers(ctx, local, items, controller); err != nil {
		return err
	}
	if err := equip(ctx, local, items, controller); err != nil {
		return err
	}
	client, err := submit.NewClient(ctx, local.Config)
	if err != nil {
		return err
	}
	target := preflight.Target{
		Client:  client,
		Local:   true,
		Options: r.local.options(),
		Host:    profile.ViewOfHost(local.Path("")),
		Pull:    r.local.pull,
	}
	if err := r.preflight(ctx, target, items); err != nil {
		return err
	}
	for _, class := range classes {
		r.display.Notice("Made the %s, which was missing", class.Source.Title())
	}
	err = blameContext(ctx, r.runOn(ctx, local, client, withoutNodes(items)))
	return cmp.Or(err, r.handOverClaims(local))
}

func (r *run) runOn(ctx context.Context, local *cluster.Cluster, client *submit.Client, items []submit.Item) error {
	nodes, err := r.nodesFor(ctx, client, items)
	if err != nil {
		return err
	}
	trial, err := r.local.startWorkers(ctx, local, nodes, r.display.Output)
	if err != nil {
		return err
	}
	options := follow.Options{StallPatience: stallPatience}
	if r.local.autoscale > 0 {
		options.NodesCome = true
		options.StallPatience = stallPatienceWithAutoscaler
	}
	if r.local.trial.injecting() {
		options.StallPatience = stallPatienceUnderFaults
	}
	r.local.trial.announce(r.display.Notice)
	submission := &submit.Submission{
		Client:           client,
		Notice:           r.display.Notice,
		PrepareNamespace: local.PrepareNamespace,
		MakeQueues:       true,
	}
	followed, ended := r.followLocally(ctx, submission, items, options)
	if trial == nil {
		local.StopNodes()
		return r.conclude(followed, ended)
	}
	// The history ends before the nodes stop, since that fails the pods which are still running.
	history, err := trial.end(ended == nil)
	local.StopNodes()
	outcome := r.conclude(followed, ended)
	if err != nil {
		return err
	}
	return cmp.Or(trial.judge(history, r.display.Notice), outcome)
}

func (r *run) executeRemotely(ctx context.Context) error {
	client, namespace, err := r.newClient(ctx)
	if err != nil {
		return err
	}
	items := submit.Prepare(r.objects, cmp.Or(r.namespace, namespace), true)
	r.obstacles = append(r.obstacles, follow.CheckOrder(items)...)
	if err := r.preflight(ctx, preflight.Target{Client: client}, items); err != nil {
		return err
	}
	submission := &submit.Submission{Client: client, Notice: r.display.Notice}
	err = r.conclude(r.follow(ctx, submission, items, follow.Options{StreamLogs: true}))
	if r.keep {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawTimeout)
	defer cancel()
	if left := submission.Withdraw(ctx); left != nil {
		r.display.Notice("Some objects are left on the cluster: %v", left)
		return cmp.Or(err, error(exitError{code: exitInternal}))
	}
	return err
}

// follow submits the items and waits for the jobs among them, which it returns even with an error.
func (r *run) follow(
	ctx context.Context,
	submission *submit.Submission,
	items []submit.Item,
	options follow.Options,
) ([]*follow.Job, error) {
	options.FailFast = r.failFast
	options.Concurrency = r.concurrency
	follower := follow.New(submission.Client, r.display, options)
	err := submitAll(ctx, submission, follower, items)
	waiting, cancel := withTimeout(ctx, r.timeout)
	defer cancel()
	if err == nil {
		err = follower.Wait(waiting)
	}
	return follower.Finish(waiting), err
}

func submitAll(
	ctx context.Context,
	submission *submit.Submission,
	follower *follow.Follower,
	items []submit.Item,
) error {
	for _, item := range items {
		create := func() (*unstructured.Unstructured, error) { return put(ctx, submission, item) }
		var err error
		if item.Kind != nil {
			err = follower.Add(ctx, item, create)
		} else {
			_, err = create()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
