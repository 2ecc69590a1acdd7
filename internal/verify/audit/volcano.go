package audit

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"

	"muster.dev/muster/api/v1alpha1"
)

// volcanoJobs checks the Volcano Jobs whose whole life is in the history.
type volcanoJobs struct {
	*findings
	gangs    *gangs
	jobs     map[types.UID]*volcanoLife
	inOrder  []*volcanoLife
	replicas map[types.UID]*replica
	// restartCommands are those that exist.
	restartCommands map[types.UID]*bus.Command
}

func newVolcanoJobs(f *findings, g *gangs) *volcanoJobs {
	return &volcanoJobs{
		findings:        f,
		gangs:           g,
		jobs:            map[types.UID]*volcanoLife{},
		replicas:        map[types.UID]*replica{},
		restartCommands: map[types.UID]*bus.Command{},
	}
}

type volcanoLife struct {
	*findings
	*volcano.Job
	jobWrites
	// ledger is nil while the job has none that can be read. verdict is the write since which it has had one.
	ledger  *volcanoLedger
	verdict *Write
	pods    []*replica
	byName  map[string][]*replica
	// latest has each name's pod of the highest attempt.
	latest map[string]*replica
	// sizes are retired by the next status write, whose precondition proves that the controller has seen the edit.
	sizes           revisions[size]
	gangs           map[string]*Write
	takeBacks       takeBacks
	restartCommands int
	// costsNothing tells the pods that were stopped for an eviction. wasVictim is set once the job has had one.
	costsNothing func(types.UID) bool
	wasVictim    bool
}

// size is the part of a job's spec that users can change.
type size struct {
	minimum  int
	replicas map[string]int
}

func sizeOf(job *volcano.Job) size {
	s := size{minimum: minimumOf(job), replicas: map[string]int{}}
	for i, t := range job.Spec.Tasks {
		s.replicas[taskName(job, i)] = int(t.Replicas)
	}
	return s
}

func (s size) equal(other size) bool {
	return s.minimum == other.minimum && maps.Equal(s.replicas, other.replicas)
}

// replica is a pod of a Volcano Job.
type replica struct {
	podLife
	job *volcanoLife
	// A late pod comes from a create that nothing could have stopped.
	late, left bool
	// A pod that is overdue was sent before its job's verdict was stored, and landed after.
	overdue bool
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

// restarted reports whether the job has begun the pod's slot afresh, or has dropped it.
func (r *replica) restarted() bool {
	retried := r.number(volcano.JobRetryCountKey) < int(r.job.Status.RetryCount)
	// A retry may concern one pod only, and then the ledger still has the attempts of the others.
	ledger := r.job.ledger
	current := ledger != nil && ledger.attempt(r.task(), r.number(volcano.TaskIndex)) == r.attempt()
	return (retried && !current) || r.dropped()
}

// dropped reports whether the job has been without the pod's slot at any time since it asked for the pod.
func (r *replica) dropped() bool {
	return slices.ContainsFunc(r.job.sizes.since(r.first.requested()), func(s size) bool {
		return r.number(volcano.TaskIndex) >= s.replicas[r.task()]
	})
}

func (r *replica) task() string { return r.Annotations[volcano.TaskSpecKey] }

func (r *replica) recalled() bool { return r.job.takeBacks.recalls(r.Pod) }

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
		v.observeCommand(w, obj)
	case *v1alpha1.Gang:
		if j := v.jobs[controllerUID(obj)]; j != nil {
			j.observeGang(w, obj)
		}
	}
}

func taskName(job *volcano.Job, i int) string {
	return cmp.Or(job.Spec.Tasks[i].Name, fmt.Sprint("default", i))
}

// observeCommand credits a restart to the job that the Command names, now or when that job comes.
func (v *volcanoJobs) observeCommand(w *Write, command *bus.Command) {
	if w.Change == Removed {
		delete(v.restartCommands, command.UID)
	}
	if w.Change != Added || command.TargetObject == nil || command.Action != string(bus.RestartJobAction) {
		return
	}
	v.restartCommands[command.UID] = command
	for _, j := range v.inOrder {
		j.credit(command)
	}
}

func (j *volcanoLife) credit(command *bus.Command) {
	target := command.TargetObject
	if command.Namespace == j.Namespace && target.Name == j.Name && cmp.Or(target.UID, j.UID) == j.UID {
		j.restartCommands++
	}
}

func (v *volcanoJobs) add(job *volcano.Job) {
	j := &volcanoLife{
		findings:     v.findings,
		Job:          job,
		byName:       map[string][]*replica{},
		latest:       map[string]*replica{},
		gangs:        map[string]*Write{},
		takeBacks:    takeBacks{},
		costsNothing: v.gangs.costsNothing,
	}
	for _, command := range v.restartCommands {
		j.credit(command)
	}
	v.jobs[job.UID] = j
	v.inOrder = append(v.inOrder, j)
}

func (v *volcanoJobs) observeJob(w *Write, job *volcano.Job) {
	if w.Change == Added {
		v.add(job)
	}
	j := v.jobs[job.UID]
	if j == nil {
		return
	}
	before := j.Job
	previous := j.last
	j.Job = job
	j.advance(w)
	if job.Annotations[ledgerAnnotation] != before.Annotations[ledgerAnnotation] {
		j.readLedger()
	}
	j.sizes.add(sizeOf(job), size.equal)
	if j.sizes.outdated() && !reflect.DeepEqual(before.Status, job.Status) {
		j.sizes.retire(w.At)
	}
	if w.Change == Modified {
		j.checkPhase(before.Status.State.Phase, previous)
		j.checkCounts(before.Status)
		j.checkEventOfVictim(before.Status.State)
	}
}

func (j *volcanoLife) readLedger() {
	j.ledger = readLedger[volcanoLedger](j.Annotations[ledgerAnnotation])
	if j.ledger == nil || j.ledger.Verdict == nil {
		j.verdict = nil
	} else if j.verdict == nil {
		j.verdict = j.last
	}
}

func (j *volcanoLife) lowestMinimum(since time.Time) int {
	lowest := math.MaxInt
	for _, s := range j.sizes.since(since) {
		lowest = min(lowest, s.minimum)
	}
	return lowest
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
	j.takeBacks.observe(gang)
	j.wasVictim = j.wasVictim || len(gang.Status.Evictions) > 0
	if w.Change != Added {
		return
	}
	ended := j.countNames(func(r *replica) bool { return r.everSucceeded || r.everFailed })
	if needed := j.lowestMinimum(w.requested()); int(gang.Spec.Minimum+ended) < needed {
		j.about(j.last, w)(WholeGangs, "the gang asks for %d pods, and the job needs %d", gang.Spec.Minimum, needed)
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
	if !wasActive || !r.deleted() || r.left {
		return
	}
	if !w.ByController {
		r.evicted = true
	} else if !r.late && !r.overtaken() && !r.recalled() && !r.job.leaving() {
		r.job.about(r.job.last, w)(VerdictsStand, "pod %s was stopped before the reason for that was stored", r.Name)
	}
}

func (j *volcanoLife) admit(r *replica) {
	l := landing{pod: r.first, end: j.end, deletion: j.deletion}
	for _, other := range j.byName[r.Name] {
		// The pod of a later attempt has had the name too, and so stands for a twin that never landed.
		if other.attempt() >= r.attempt() {
			l.twinGone = other.last
			break
		}
	}
	r.late = j.checkLanding(l)
	r.overdue = j.verdict != nil && r.first.sentBefore(j.verdict)
	j.pods = append(j.pods, r)
	j.byName[r.Name] = append(j.byName[r.Name], r)
	if r.late {
		return
	}
	if earlier := j.latest[r.Name]; earlier != nil && earlier.succeededByItself() && !earlier.restarted() {
		j.about(earlier.ownEnd, r.first)(NoSurplusPod, "pod %s was made again although it had succeeded", r.Name)
	}
	j.latest[r.Name] = r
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
		r.late = (r.overdue || r.dropped()) && j.unseenBy(j.end, r.first)
		if r.late {
			j.about(r.first, j.end)(LateCreate, "pod %s landed after its job had given it up", r.Name)
		} else {
			j.about(r.first, r.last, j.end)(FinishedMeansFinished, "the job ended while pod %s was held", r.Name)
		}
	}
}
