package why

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"muster.dev/muster/internal/client/forecast"
	"muster.dev/muster/internal/core/tracking"
)

// These bound the text and the JSON about a gang that needs many nodes.
const (
	shownInTheWay = 4
	mostInTheWay  = 10
)

// Outlook is what the forecast says of a gang that waits to be placed.
type Outlook struct {
	*forecast.Job
	// InTheWay has the jobs whose room it waits for.
	InTheWay []*forecast.Job
	// Shortcuts are set unless the gang starts now as it is.
	Shortcuts Shortcuts
}

// Obstacle is a job whose room a gang waits for.
type Obstacle struct {
	Namespace string `json:"namespace"`
	Job       string `json:"job"`
	// ExpectedEnd is zero if it is unknown.
	ExpectedEnd time.Time `json:"expectedEnd,omitzero"`
	// Overrun is set if the job is past its estimate.
	Overrun bool `json:"overrun,omitempty"`
}

// Foresee sets the Outlook, unless the job has left the cluster. It needs the Gang and the Queues.
func (f *Facts) Foresee(ctx context.Context, cluster *forecast.Cluster) error {
	all, err := cluster.Forecast(ctx, f.Now)
	if err != nil {
		return err
	}
	own := all.Find(metav1.GetControllerOfNoCopy(f.Gang).UID)
	if own == nil {
		return nil
	}
	f.Outlook = &Outlook{Job: own}
	for _, other := range own.WaitsFor {
		f.Outlook.InTheWay = append(f.Outlook.InTheWay, all.Find(other.UID))
	}
	if own.Outcome == forecast.Waits && own.Start.IsZero() && own.Reason == tracking.QueueLimit {
		f.Outlook.addUsersOfLimit(all)
	}
	for _, note := range all.Notes {
		f.Unread = append(f.Unread, "all that bears on its start: "+note)
	}
	if own.Outcome == forecast.Waits || own.Outcome == forecast.Never {
		return f.findShortcuts(ctx, cluster, all)
	}
	return nil
}

// addUsersOfLimit adds the jobs that run in the gang's queue. For an unknown start, the forecast names only those
// jobs whose ends are unknown.
func (o *Outlook) addUsersOfLimit(all *forecast.Forecast) {
	for _, j := range all.Jobs {
		runsInQueue := j.Queue == o.Queue && j.Outcome == forecast.Runs
		if runsInQueue && len(o.InTheWay) < mostInTheWay && !slices.Contains(o.InTheWay, j) {
			o.InTheWay = append(o.InTheWay, j)
		}
	}
}

// lackingReasons are those of a gang that lacks nothing but room or its turn.
var lackingReasons = []tracking.Reason{tracking.NoRoom, tracking.QueueLimit, tracking.Quota, tracking.Queued}

var awaitingRoom = []tracking.Reason{tracking.NoRoom, tracking.Evicting}

// hopeless takes an outlook that may be nil.
func (o *Outlook) hopeless() bool { return o != nil && o.Outcome == forecast.Never }

// explainNever is for an obstacle that only the forecast has found, such as the pods of daemons.
func (e *explainer) explainNever() {
	o := e.Outlook
	switch {
	case !e.said(strings.TrimPrefix(o.Message, "does not fit even on empty nodes: ")):
		e.because("it would not start even if all other jobs ended: %s", o.Message)
	case slices.Contains(lackingReasons, o.Reason):
		e.because("it would not start even if all other jobs ended")
	}
	blocker := tracking.Blocker{Reason: o.Reason, Message: o.Message}
	switch advice, lacks := withoutWaiting[o.Reason]; {
	case lacksDomain(blocker):
		e.advise(adviceForDomain)
	case lacks:
		e.advise(advice)
	default:
		e.adviseOn(blocker)
	}
}

func (e *explainer) explainOutlook() {
	o := e.Outlook
	if o == nil || (o.Outcome != forecast.Waits && o.Outcome != forecast.Starts) {
		return
	}
	e.explainJobsInTheWay()
	e.answer.ExpectedStart = o.Start
	switch {
	case o.Outcome == forecast.Starts && len(o.Evicts) > 0:
		e.because("it is expected to start as soon as %s can be evicted", e.names(o.Evicts))
	// The forecast has pods stop in no time, and their grace period may be long.
	case o.Outcome == forecast.Starts && slices.Contains(awaitingRoom, tracking.Reason(e.Gang.Status.Reason)):
		e.because("it is expected to start as soon as the pods that are stopping have ended")
	case o.Outcome == forecast.Starts:
		e.because("it is expected to start at once")
	case !o.Start.IsZero():
		e.because("it is expected to start in about %s, if all jobs keep to their estimates", e.until(o.Start))
	case o.Expires:
		e.because("its deadline passes in about %s, and no room is expected before that", e.until(o.End))
	case len(o.InTheWay) > 0:
		e.because("its start is unknown, since it waits for jobs with no known end")
	case slices.Contains(lackingReasons, o.Reason):
		e.because("its start is unknown, since no job with an estimate would make way for it")
	}
}

func (e *explainer) explainJobsInTheWay() {
	inTheWay := e.Outlook.InTheWay
	for _, j := range inTheWay {
		obstacle := Obstacle{Namespace: j.Namespace, Job: j.Title(), ExpectedEnd: j.End, Overrun: j.Overrun}
		e.answer.InTheWay = append(e.answer.InTheWay, obstacle)
	}
	for _, j := range inTheWay[:min(len(inTheWay), shownInTheWay)] {
		e.because("in its way is %s, which %s", e.name(j.Ref), e.prospectOf(j))
	}
	if len(inTheWay) > shownInTheWay {
		e.because("more jobs are in its way")
	}
}

func (e *explainer) prospectOf(j *forecast.Job) string {
	stage := "runs"
	if j.Outcome == forecast.Waits || j.Outcome == forecast.Starts {
		stage = "starts first"
	}
	switch {
	case j.Overrun:
		return "has overrun its estimate"
	case len(j.Evictions) > 0:
		return stage + ", and is expected to be evicted in about " + e.until(j.Evictions[0].At)
	case j.End.IsZero():
		return stage + ", and has no estimate"
	default:
		return stage + ", and should end in about " + e.until(j.End)
	}
}

// overrun is a clause about the job's own estimate, or "".
func (e *explainer) overrun() string {
	g := e.Gang
	if g == nil || g.Status.PlacedAt == nil || g.Spec.ExpectedSeconds == 0 {
		return ""
	}
	estimate := time.Duration(g.Spec.ExpectedSeconds) * time.Second
	end := g.Status.PlacedAt.Add(estimate)
	if !end.Before(e.Now) {
		return ""
	}
	return fmt.Sprintf("; it has overrun its estimate of %s by %s", duration.HumanDuration(estimate), e.since(end))
}

func (e *explainer) until(t time.Time) string { return duration.HumanDuration(max(t.Sub(e.Now), 0)) }

// name gives the namespace only of a job outside that of the answer.
func (e *explainer) name(job forecast.Ref) string {
	if job.Namespace == e.Job.GetNamespace() {
		return job.Title()
	}
	return job.String()
}

func (e *explainer) names(jobs []forecast.Ref) string {
	if len(jobs) > shownInTheWay {
		return fmt.Sprintf("%s and %d others", e.name(jobs[0]), len(jobs)-1)
	}
	var names []string
	for _, job := range jobs {
		names = append(names, e.name(job))
	}
	return strings.Join(names, ", ")
}
