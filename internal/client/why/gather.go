package why

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/podlog"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

// Facts are what an answer rests on. Those that the user may not read are missing.
type Facts struct {
	Now          time.Time
	Job          jobs.Job
	Pods         []*corev1.Pod
	FailedWrites []FailedWrite
	// Gang is the job's current Gang. Queues is set while that waits to be placed, with their shares if those may
	// be the cause.
	Gang   *v1alpha1.Gang
	Queues []*jobs.Queue
	// Room is set if a pod or the gang waits for room.
	Room *fit.Cluster
	// Allocatable is the sum over the nodes of Room.
	Allocatable fit.Amounts
	// Quotas is set if the gang waits for one.
	Quotas []*corev1.ResourceQuota
	// Failure is the one that explains most, and Log has the last lines of its container.
	Failure *Failure
	Log     []string
	// Unread says what could not be read.
	Unread []string
}

// Gather reads the facts about a job.
func Gather(ctx context.Context, client *submit.Client, job jobs.Job) (f Facts, err error) {
	f = Facts{Now: time.Now(), Job: job}
	f.Pods, err = job.Pods(ctx, client.API)
	if err != nil || job.State.Outcome == workload.Succeeded {
		return f, err
	}
	var failures []*Failure
	for _, pod := range f.Pods {
		failures = append(failures, FailureOf(pod))
	}
	f.Failure = Culprit(job.State, job.Queue() != "", failures)
	readers := []func(context.Context, *submit.Client) error{
		f.readEvents,
		f.readGang,
		f.readShares, f.readQuotas,
		f.readRoom,
		f.readLog,
	}
	for _, read := range readers {
		if err := read(ctx, client); err != nil {
			f.Unread = append(f.Unread, err.Error())
		}
	}
	return f, ctx.Err()
}

func (f *Facts) readEvents(ctx context.Context, client *submit.Client) (err error) {
	if !f.Job.State.Finished() {
		f.FailedWrites, err = FailedWrites(ctx, client.Typed, f.Job)
	}
	return err
}

func (f *Facts) readGang(ctx context.Context, client *submit.Client) error {
	if f.Job.Queue() == "" || f.Job.State.Finished() {
		return nil
	}
	gangs, err := restapi.List(ctx, client.API, plan.Gangs, f.Job.GetNamespace())
	for _, g := range gangs {
		if metav1.IsControlledBy(g, f.Job) && gang.Parse(g).Open() {
			f.Gang = g
		}
	}
	if f.Gang != nil && f.Gang.Status.PlacedAt == nil {
		f.Queues, err = jobs.Queues(ctx, client.API)
	}
	if apierrors.IsNotFound(err) {
		// The job's own status reports a missing CRD.
		return nil
	}
	return err
}

// readShares costs a list of all pods, so it is done only where the shares may be the cause.
func (f *Facts) readShares(ctx context.Context, client *submit.Client) error {
	if !f.dependsOnShares() {
		return nil
	}
	overview, err := jobs.ReadOverview(ctx, client.API)
	if err == nil {
		f.Queues = overview.Queues
	}
	return err
}

func (f *Facts) readQuotas(ctx context.Context, client *submit.Client) (err error) {
	if f.Gang != nil && tracking.Reason(f.Gang.Status.Reason) == tracking.Quota {
		f.Quotas, err = restapi.List(ctx, client.API, plan.Quotas, f.Job.GetNamespace())
	}
	return err
}

func (f *Facts) readRoom(ctx context.Context, client *submit.Client) error {
	podWaits := slices.ContainsFunc(f.Pods, unschedulable)
	if !podWaits && (f.Gang == nil || f.Gang.Status.Message == "") {
		return nil
	}
	nodes, err := restapi.List(ctx, client.API, plan.Nodes, metav1.NamespaceAll)
	if err != nil {
		return err
	}
	// Admission has said what a gang is short of. It remains to see whether empty nodes would do.
	var pods []*corev1.Pod
	if podWaits {
		pods, err = restapi.List(ctx, client.API, plan.Pods, metav1.NamespaceAll)
		if err != nil {
			return err
		}
	}
	prepared := make([]*fit.Node, len(nodes))
	f.Allocatable = fit.Amounts{}
	for i, node := range nodes {
		f.Allocatable.Add(fit.AmountsOf(node.Status.Allocatable), 1)
		prepared[i] = fit.NewNode(node)
	}
	f.Room = fit.New(nil, prepared)
	for _, pod := range pods {
		if gang.Live(pod) {
			f.Room.Add(fit.ShapeOf(pod), pod.Spec.NodeName)
		}
	}
	return nil
}

func (f *Facts) readLog(ctx context.Context, client *submit.Client) error {
	if f.Failure == nil || len(podlog.Started(f.Failure.Pod)) == 0 {
		return nil
	}
	var tails podlog.Tails
	source := f.Failure.Source()
	options := corev1.PodLogOptions{TailLines: new(int64(podlog.TailLines)), Previous: f.Failure.Restarted}
	err := podlog.Fetch(ctx, client.Typed, source, options, tails.Add)
	f.Log = tails.Of(source.UID, source.Container)
	return err
}
