package follow

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/client/why"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/podlog"
	"muster.dev/muster/internal/schedule/gang"
)

// Job is a job that is being followed.
type Job struct {
	// Object is the latest version seen, which outlives the job's deletion.
	Object *unstructured.Unstructured
	State  workload.State
	// Stall is why the job cannot progress, if that ended the run.
	Stall string
	// Lane is the group of jobs with which it shares a limit on how many run at once.
	Lane string

	kind *workload.Kind
	// generated is set if the API server chooses the job's name.
	generated bool
	// typed is Object in the Go type of its kind.
	typed            plan.Object
	create           func() (*unstructured.Unstructured, error)
	submitted, ended time.Time
	// predecessors must have started before the job is submitted. One that has finished counts as started.
	predecessors []*Job
	started      bool

	// sources are the containers of all the pods in seen.
	sources []podlog.Source
	seen    map[types.UID]bool
	// pods are those that have not ended.
	pods      map[types.UID]*corev1.Pod
	endedPods int

	// crashes counts the failed pods since the last success, and countedBefore is State.Failed at that success.
	crashes, countedBefore int
	failures               []*why.Failure
	failedRuns             map[failedRun]*why.Failure

	lastCounts, lastCause printed
	// lastReason is that of lastCause.
	lastReason tracking.Reason
	evictions  map[eviction]bool
}

// eviction is what the pods that one claim takes have in common.
type eviction struct{ gang, words string }

// failedRun tells a pod's failures apart, since each shows in many versions of the pod.
type failedRun struct {
	pod        types.UID
	finishedAt int64
}

func newJob(kind *workload.Kind, obj *unstructured.Unstructured) *Job {
	return &Job{
		Object:     obj,
		kind:       kind,
		pods:       map[types.UID]*corev1.Pod{},
		seen:       map[types.UID]bool{},
		failedRuns: map[failedRun]*why.Failure{},
		evictions:  map[eviction]bool{},
	}
}

// Submitted is false while the job waits for its turn in its lane, or for a predecessor.
func (j *Job) Submitted() bool { return !j.submitted.IsZero() }

func (j *Job) underWay() bool { return j.Submitted() && !j.finished() }

// Title names the job, with its namespace unless that is the default one.
func (j *Job) Title() string {
	name := cmp.Or(j.Object.GetName(), j.Object.GetGenerateName())
	if namespace := j.Object.GetNamespace(); namespace != corev1.NamespaceDefault {
		name = namespace + "/" + name
	}
	return j.Object.GetKind() + " " + name
}

// finished is also true of a group whose pods have all ended, which is all that is known of its end.
func (j *Job) finished() bool { return j.State.Finished() || j.State.Rest == workload.Ended }

func (j *Job) failed() bool { return j.State.Outcome == workload.Failed }

func (j *Job) update(obj *unstructured.Unstructured, deleted bool, now time.Time) {
	if j.finished() {
		return
	}
	j.Object = obj
	j.typed = j.kind.Salvage(obj)
	j.State = j.kind.State(j.typed)
	if j.State.GaveUp {
		j.State.Outcome = workload.Failed
	}
	if deleted && !j.finished() {
		j.State.Outcome = workload.Failed
		j.State.Phase = "Deleted"
		j.State.Message = "Someone deleted it before it finished"
	}
	if j.finished() {
		j.ended = now
	}
	j.started = j.started || j.finished() || j.State.Category() == workload.Running
}

// observePod returns news for the user, if the pod brings any.
func (j *Job) observePod(pod *corev1.Pod, justEnded, deleted bool) (news string) {
	if !j.seen[pod.UID] {
		j.seen[pod.UID] = true
		for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			j.sources = append(j.sources, podlog.SourceOf(pod, c.Name))
		}
	}
	if tracking.Ended(pod) || deleted {
		delete(j.pods, pod.UID)
	} else {
		j.pods[pod.UID] = pod
	}
	if justEnded || (deleted && !tracking.Ended(pod)) {
		j.endedPods++
	}
	if gang.Marked(pod) {
		return j.observeEviction(pod)
	}
	if justEnded && pod.Status.Phase == corev1.PodSucceeded {
		j.crashes = 0
		j.countedBefore = j.State.Failed
		return ""
	}
	return j.observeFailure(pod, justEnded)
}

// observeEviction tells of each eviction once, however many pods it takes. How they exit is no failure of the job's.
func (j *Job) observeEviction(pod *corev1.Pod) (news string) {
	told := eviction{gang: gang.KeyOf(pod).Name, words: why.Disruption(pod)}
	if j.evictions[told] {
		return ""
	}
	j.evictions[told] = true
	return told.words
}

func (j *Job) observeFailure(pod *corev1.Pod, justEnded bool) (news string) {
	found := why.FailureOf(pod)
	if found == nil || (tracking.Ended(pod) && !justEnded) {
		return ""
	}
	end := failedRun{pod: pod.UID, finishedAt: found.Exit.FinishedAt.Unix()}
	known, repeated := j.failedRuns[end]
	if repeated {
		// A kubelet can report the container's exit first, and the pod's reason only with its phase.
		known.Pod = pod
	} else {
		j.failures = append(j.failures, found)
		j.failedRuns[end] = found
	}
	if justEnded {
		j.crashes++
	}
	if found.Stopped || repeated {
		return ""
	}
	return found.String()
}
