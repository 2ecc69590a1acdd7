package why

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/client/forecast"
	"muster.dev/muster/internal/client/gating"
	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/podlog"
	"muster.dev/muster/internal/schedule/gang"
)

// Facts are what an answer rests on. Those that the user may not read are missing.
type Facts struct {
	Now  time.Time
	Job  jobs.Job
	Pods []*corev1.Pod
	// PodsUnread is set if the user may not list the pods of the job's namespace.
	PodsUnread bool
	// Warnings has those about the job, and about its pods if one is not ready or never started.
	Warnings Warnings
	// Gang is the job's current Gang. Queues is set while that waits to be placed, with their shares if those may
	// be the cause.
	Gang   *v1alpha1.Gang
	Queues []*jobs.Queue
	// Cluster is set if the gang waits, or if a pod has yet to end.
	Cluster *Cluster
	// Outlook is set while the gang waits to be placed.
	Outlook *Outlook
	// Quotas is set if the gang waits for one.
	Quotas []*corev1.ResourceQuota
	// Failure is the one that explains most, and Log has the last lines of its container.
	Failure *Failure
	Log     []string
	// Group is set for a job whose pods wait in a PodGroup.
	Group *Facts
	// Child is set for a parent, if one of its jobs is held up.
	Child *Facts
	// QueueObstacle is set for a parent that recurs, if the queue of its jobs would admit none.
	QueueObstacle tracking.Blocker
	// Policy is set if a pod waits for Volcano's scheduler, and the user may read admission policies.
	Policy *gating.State
	// Denied has the rights that the user lacks.
	Denied map[Right]bool
	// Unread says what could not be read.
	Unread []string
}

// forecastPatience bounds the forecasts of one answer on a very large cluster.
const forecastPatience = 20 * time.Second

var errSlowForecast = fmt.Errorf("the forecasts took over %s", forecastPatience)

// Gather reads the facts about a job. The defaults are those of the controller.
func Gather(ctx context.Context, client *submit.Client, job jobs.Job, defaults kinds.Defaults) (f Facts, err error) {
	f = Facts{Now: time.Now(), Job: job}
	if job.State.Outcome == workload.Succeeded {
		return f, nil
	}
	f.Pods, err = job.Pods(ctx, client.API)
	f.PodsUnread = apierrors.IsForbidden(err)
	if err != nil && !f.PodsUnread {
		return f, err
	}
	f.note("its pods", err)
	f.Failure = CulpritAmong(job, f.Pods)
	f.note("your rights", f.readRights(ctx, client))
	f.note("its events", f.readEvents(ctx, client))
	f.note("the events of its owner", f.readOwnersEvents(ctx, client))
	f.note("the PodGroup of its pods", f.readGroup(ctx, client, defaults))
	f.note("the admission policy", f.readPolicy(ctx, client))
	f.note("its gang", f.readGang(ctx, client))
	f.note("its jobs", f.readChild(ctx, client, defaults))
	f.note("its queue", f.readQueueOfRuns(ctx, client))
	f.note("its place in line", f.readQueues(ctx, client))
	f.note("the shares of the queues", f.readShares(ctx, client))
	f.note("its quotas", f.readQuotas(ctx, client))
	f.note("the room on the nodes", f.readCluster(ctx, client))
	f.note("its start, or what would bring that forward", f.readOutlook(ctx, client, defaults))
	f.note("its output", f.readLog(ctx, client))
	return f, ctx.Err()
}

// note takes an error that may be nil.
func (f *Facts) note(subject string, err error) {
	if err != nil {
		f.Unread = append(f.Unread, NotKnown(subject, err))
	}
}

// NotKnown says that an error hides something. It puts a lack of rights in few words.
func NotKnown(subject string, err error) string {
	status, is := errors.AsType[*apierrors.StatusError](err)
	if is && apierrors.IsForbidden(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Name == "" {
		return subject + ", because you may not list " + status.ErrStatus.Details.Kind + scopeOf(status)
	}
	return subject + ": " + err.Error()
}

// scopeOf has only the server's words to go by, and adds nothing if those change.
func scopeOf(refusal error) string {
	if strings.Contains(refusal.Error(), "at the cluster scope") {
		return " across the cluster"
	}
	return ""
}

func (f *Facts) readEvents(ctx context.Context, client *submit.Client) (err error) {
	namespace := f.Job.GetNamespace()
	f.Warnings, err = readWarnings(
		ctx,
		client.Typed,
		namespace,
		fields.Set{"involvedObject.uid": string(f.Job.GetUID())},
	)
	unready := func(pod *corev1.Pod) bool {
		return tracking.Terminating(pod) || (tracking.Active(pod) && !tracking.Ready(pod))
	}
	unstarted := f.Failure != nil && f.Failure.Unstarted
	if err != nil || (!unstarted && !slices.ContainsFunc(f.Pods, unready)) {
		return err
	}
	ofPods, err := PodWarnings(ctx, client.Typed, namespace)
	maps.Copy(f.Warnings, ofPods)
	return err
}

// GangOf returns the job's current Gang, or nil.
func GangOf(job jobs.Job, gangs []*v1alpha1.Gang) (current *v1alpha1.Gang) {
	for _, g := range gangs {
		if metav1.IsControlledBy(g, job) && gang.Parse(g).Open() {
			current = g
		}
	}
	return current
}

func (f *Facts) readGang(ctx context.Context, client *submit.Client) error {
	if f.Job.Queue() == "" || f.Job.State.Finished() {
		return nil
	}
	gangs, err := restapi.List(ctx, client.API, plan.Gangs, f.Job.GetNamespace())
	f.Gang = GangOf(f.Job, gangs)
	if apierrors.IsNotFound(err) {
		// The job's own status reports a missing CRD.
		return nil
	}
	return err
}

func (f *Facts) awaitsPlacement() bool { return f.Gang != nil && f.Gang.Status.PlacedAt == nil }

func (f *Facts) readQueues(ctx context.Context, client *submit.Client) (err error) {
	if f.awaitsPlacement() {
		f.Queues, err = jobs.Queues(ctx, client.API)
	}
	return err
}

func (f *Facts) readOutlook(ctx context.Context, client *submit.Client, defaults kinds.Defaults) error {
	if !f.awaitsPlacement() || f.Gang.Status.Message == "" {
		return nil
	}
	cluster, err := forecast.Read(ctx, client.API)
	if err != nil {
		return err
	}
	cluster.Defaults = defaults
	ctx, cancel := context.WithTimeoutCause(ctx, forecastPatience, errSlowForecast)
	defer cancel()
	return f.Foresee(ctx, cluster)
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

func (f *Facts) readCluster(ctx context.Context, client *submit.Client) error {
	podWaits := slices.ContainsFunc(f.Pods, unschedulable)
	needsRoom := podWaits || (f.Gang != nil && f.Gang.Status.Message != "")
	hasNode := func(pod *corev1.Pod) bool { return !tracking.Ended(pod) && pod.Spec.NodeName != "" }
	if !needsRoom && !slices.ContainsFunc(f.Pods, hasNode) {
		return nil
	}
	nodes, err := restapi.List(ctx, client.API, plan.Nodes, metav1.NamespaceAll)
	if apierrors.IsForbidden(err) && !needsRoom {
		// Few users may list nodes, and the pods of a dead one turn unready and get a warning.
		return nil
	}
	if err != nil {
		return err
	}
	cluster := ClusterOf(nodes)
	if needsRoom {
		classes, err := restapi.List(ctx, client.API, plan.DeviceClasses, metav1.NamespaceAll)
		cluster.Classes = classes
		cluster.ClassesUnread = err != nil && !apierrors.IsNotFound(err)
	}
	// Admission has said what a gang is short of, but the scheduler gives no numbers.
	if podWaits {
		cluster.Pods, err = restapi.List(ctx, client.API, plan.Pods, metav1.NamespaceAll)
	}
	f.Cluster = cluster
	return err
}

func (f *Facts) readLog(ctx context.Context, client *submit.Client) error {
	if f.Failure == nil || f.Failure.Unstarted || len(podlog.Started(f.Failure.Pod)) == 0 {
		return nil
	}
	if f.Cluster.outageOf(f.Failure.Pod.Spec.NodeName) != nil {
		return errors.New("the node of pod " + f.Failure.Pod.Name + " is not ready")
	}
	var tails podlog.Tails
	source := f.Failure.Source()
	options := corev1.PodLogOptions{TailLines: new(int64(podlog.TailLines)), Previous: f.Failure.Restarted}
	err := podlog.Fetch(ctx, client.Typed, source, options, tails.Add)
	f.Log = tails.Of(source.UID, source.Container)
	return err
}
