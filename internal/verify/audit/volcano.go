package audit

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

// volcanoJobs checks the Volcano Jobs whose whole life is in the history.
type volcanoJobs struct {
	*findings
	jobs     map[types.UID]*volcanoLife
	inOrder  []*volcanoLife
	replicas map[types.UID]*replica
	// restartCommands counts by the key of the job.
	restartCommands map[plan.Key]int
}

func newVolcanoJobs(f *findings) *volcanoJobs {
	return &volcanoJobs{
		findings:        f,
		jobs:            map[types.UID]*volcanoLife{},
		replicas:        map[types.UID]*replica{},
		restartCommands: map[plan.Key]int{},
	}
}

type volcanoLife struct {
	*findings
	*volcano.Job
	last, end *Write
	pods      []*replica
	// latest has each name's pod of the highest attempt.
	latest map[string]*replica
	// The extremes of the spec over time, since a write may follow from any earlier spec.
	fewestReplicas map[string]int
	lowestMinimum  int
	gangs          map[string]*Write
	takenBack      map[string]bool
}

// replica is a pod of a Volcano Job.
type replica struct {
	podLife
	job *volcanoLife
	// A late pod comes from a create that nothing could have stopped.
	late, left, afterVerdict bool
	// evicted is set if anyone but the controller ended it.
	evicted bool
}

func (r *replica) number(annotation string) int {
	n, _ := strconv.Atoi(r.Annotations[annotation])
	return n
}

func (r *replica) attempt() int { return r.number("muster.dev/attempt") }

// overtaken reports whether the job has restarted, stopped or shrunk since it made the pod.
func (r *replica) overtaken() bool {
	return r.number(volcano.JobVersion) < int(r.job.Status.Version) || r.restarted()
}

func (r *replica) restarted() bool {
	return r.number(volcano.JobRetryCountKey) < int(r.job.Status.RetryCount) ||
		r.number(volcano.TaskIndex) >= r.job.fewestReplicas[r.Annotations[volcano.TaskSpecKey]]
}

func (r *replica) recalled() bool {
	gang, _ := seatOf(r.Pod)
	return r.Annotations["muster.dev/recalled"] != "" || r.job.takenBack[gang.Name]
}

func (r *replica) succeededByItself() bool {
	return r.ownEnd != nil && r.everSucceeded && !r.everFailed && !r.late
}

func (v *volcanoJobs) observe(w *Write) {
	switch obj := w.Object.(type) {
	case *volcano.Job:
		v.observeJob(w, obj)
	case *corev1.Pod:
		v.observePod(w, obj)
	case *bus.Command:
		if w.Change == Added && obj.TargetObject != nil && obj.Action == string(bus.RestartJobAction) {
			v.restartCommands[plan.Key{Namespace: obj.Namespace, Name: obj.TargetObject.Name}]++
		}
	case *v1alpha1.Gang:
		if j := v.jobs[controllerUID(obj)]; j != nil {
			j.observeGang(w, obj)
		}
	}
}

func taskName(job *volcano.Job, i int) string {
	return cmp.Or(job.Spec.Tasks[i].Name, fmt.Sprint("default", i))
}

func (v *volcanoJobs) observeJob(w *Write, job *volcano.Job) {
	if w.Change == Added {
		v.jobs[job.UID] = &volcanoLife{
			findings:       v.findings,
			Job:            job,
			latest:         map[string]*replica{},
			fewestReplicas: map[string]int{},
			lowestMinimum:  math.MaxInt,
			gangs:          map[string]*Write{},
			takenBack:      map[string]bool{},
		}
		v.inOrder = append(v.inOrder, v.jobs[job.UID])
	}
	j := v.jobs[job.UID]
	if j == nil {
		return
	}
	before := j.Status
	previous := j.last
	j.Job = job
	j.last = w
	j.lowestMinimum = min(j.lowestMinimum, minimumOf(job))
	for i, t := range job.Spec.Tasks {
		if fewest, known := j.fewestReplicas[taskName(job, i)]; !known || int(t.Replicas) < fewest {
			j.fewestReplicas[taskName(job, i)] = int(t.Replicas)
		}
	}
	if w.Change == Modified {
		j.checkPhase(before.State.Phase, previous)
		j.checkCounts(before, v.restartCommands[plan.KeyOf(job)])
	}
}

func minimumOf(job *volcano.Job) int {
	sum := int32(0)
	for _, t := range job.Spec.Tasks {
		switch {
		case t.MinAvailable != nil:
			sum += *t.MinAvailable
		case t.PartitionPolicy != nil && t.PartitionPolicy.MinPartitions > 0:
			sum += t.PartitionPolicy.MinPartitions * t.PartitionPolicy.PartitionSize
		default:
			sum += t.Replicas
		}
	}
	return int(cmp.Or(job.Spec.MinAvailable, sum))
}

func (j *volcanoLife) observeGang(w *Write, gang *v1alpha1.Gang) {
	j.gangs[gang.Name] = w
	if w.Change == Removed {
		delete(j.gangs, gang.Name)
	}
	j.takenBack[gang.Name] = j.takenBack[gang.Name] || gang.Status.State == v1alpha1.GangTakenBack
	if ended := those(
		j.pods,
		func(r *replica) bool { return r.everSucceeded || r.everFailed },
	); w.Change == Added &&
		int(gang.Spec.Minimum)+len(ended) < j.lowestMinimum {
		j.about(
			j.last,
			w,
		)(
			WholeGangs,
			"the gang asks for %d pods, and the job needs %d",
			gang.Spec.Minimum,
			j.lowestMinimum,
		)
	}
}

func (v *volcanoJobs) observePod(w *Write, pod *corev1.Pod) {
	r := v.replicas[pod.UID]
	if j := v.jobs[controllerUID(pod)]; r == nil && j != nil && w.Change == Added {
		r = &replica{job: j}
		r.advance(w)
		v.replicas[pod.UID] = r
		j.admit(r)
	}
	if r == nil || r.first == w {
		return
	}
	wasActive := r.active()
	r.advance(w)
	r.left = r.left || controllerUID(pod) != r.job.UID
	switch {
	case !wasActive || !r.deleted() || r.left:
	case !w.ByController:
		r.evicted = true
	case !r.late && !r.overtaken() && !r.recalled() && !r.job.leaving():
		r.job.about(r.job.last, w)(VerdictsStand, "pod %s was stopped before the reason for that was stored", r.Name)
	}
}

func (j *volcanoLife) leaving() bool { return j.DeletionTimestamp != nil || j.last.Change == Removed }

func (j *volcanoLife) admit(r *replica) {
	earlier := j.latest[r.Name]
	r.afterVerdict = strings.Contains(j.Annotations["muster.dev/ledger"], `"verdict"`)
	switch {
	case j.leaving() || j.end != nil:
		r.late = true
		j.about(j.last, r.first)(LateCreate, "pod %s landed after its job had ended", r.Name)
	case earlier != nil && r.attempt() <= earlier.attempt():
		r.late = true
		j.about(earlier.first, earlier.last, r.first)(LateCreate, "pod %s landed after its twin was gone", r.Name)
		j.list[len(j.list)-1].Repeat = true
	case earlier != nil && earlier.succeededByItself() && !earlier.restarted():
		j.about(earlier.ownEnd, r.first)(NoSurplusPod, "pod %s was made again although it had succeeded", r.Name)
	}
	j.pods = append(j.pods, r)
	if !r.late {
		j.latest[r.Name] = r
	}
}

var verdictAfter = map[volcano.JobPhase]volcano.JobPhase{
	volcano.Completing: volcano.Completed, volcano.Terminating: volcano.Terminated,
	volcano.Completed: volcano.Completed, volcano.Terminated: volcano.Terminated, volcano.Failed: volcano.Failed,
}

func (j *volcanoLife) checkPhase(before volcano.JobPhase, previous *Write) {
	phase := j.Status.State.Phase
	if verdict := verdictAfter[before]; verdict != "" && phase != before && phase != verdict {
		j.about(previous, j.last)(VerdictsStand, "the job went from %s to %s", before, phase)
	}
	if j.end != nil || phase == "" || verdictAfter[phase] != phase {
		return
	}
	j.end = j.last
	for _, r := range those(j.pods, func(r *replica) bool { return r.held() && !r.left && !r.late }) {
		r.late = r.afterVerdict || r.number(volcano.TaskIndex) >= j.fewestReplicas[r.Annotations[volcano.TaskSpecKey]]
		if r.late {
			j.about(r.first, j.end)(LateCreate, "pod %s landed after its job had given it up", r.Name)
		} else {
			j.about(r.first, r.last, j.end)(FinishedMeansFinished, "the job ended while pod %s was held", r.Name)
		}
	}
}
