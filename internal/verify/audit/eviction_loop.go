package audit

import (
	"cmp"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

// loopLength is how often one eviction must come to be a loop. A second can follow from a third job's claim.
const loopLength = 3

// steadySpell is the time since anything but evictions has changed what jobs want, or what there is to give.
type steadySpell struct {
	start   *Write
	repeats map[evictionOfJob][]*Write
	demands map[types.UID]jobDemand
}

type evictionOfJob struct {
	victim, claimant types.UID
	members          string
}

// jobDemand is what changes in a job when it is edited, deleted, restarted or ended.
type jobDemand struct {
	generation     int64
	queue, minimum string
	retries        int32
	deleted, ended bool
}

func (e *evictions) observeDemand(w *Write) {
	if e.changesDemand(w) {
		e.steady.start = w
		e.steady.repeats = nil
	}
}

func (e *evictions) changesDemand(w *Write) bool {
	if e.groups.demandChange == w {
		return true
	}
	switch obj := w.Object.(type) {
	case *corev1.Pod:
		pod := e.pods[obj.UID]
		key, _ := seatOf(obj)
		stoppedByOthers := pod.stopped == w && (pod.ownEnd != nil || !w.ByController)
		return stoppedByOthers || (key.Name == "" && (pod.bound == w || !pod.active()))
	case *v1alpha1.Gang:
		return obj.Status.State == v1alpha1.GangTakenBack && !evictedWhole(obj.Status)
	case *corev1.Node:
		return e.roomChange == w
	case *scheduling.Queue:
		return w.Change == Removed || e.trees.current()[obj.Name] == obj
	case *batchv1.Job:
		return e.steady.differs(w, jobDemand{ended: trueCondition(obj, batchv1.JobComplete, batchv1.JobFailed) != nil})
	case *volcano.Job:
		return e.steady.differs(
			w,
			jobDemand{retries: obj.Status.RetryCount, ended: verdictAfter[obj.Status.State.Phase] != ""},
		)
	case *jobset.JobSet:
		return e.steady.differs(w, jobDemand{retries: obj.Status.Restarts, ended: obj.Status.TerminalState != ""})
	case *grpcv1.LoadTest:
		return e.steady.differs(w, jobDemand{ended: obj.Status.StopTime != nil})
	default:
		return w.Resource == plan.Commands.Resource || w.Resource == plan.PriorityClasses.Resource
	}
}

// differs completes a job's demand with its metadata, and remembers it.
func (s *steadySpell) differs(w *Write, demand jobDemand) bool {
	job := w.Object
	demand.generation = job.GetGeneration()
	demand.queue = cmp.Or(job.GetLabels()["muster.dev/queue"], job.GetAnnotations()["scheduling.volcano.sh/queue-name"])
	demand.minimum = job.GetAnnotations()["scheduling.volcano.sh/group-min-member"]
	demand.deleted = job.GetDeletionTimestamp() != nil || w.Change == Removed
	before, known := s.demands[job.GetUID()]
	s.demands[job.GetUID()] = demand
	return !known || before != demand
}

// checkRepeats counts only the evictions that were decided on after the last change had been seen.
func (e *evictions) checkRepeats(ev eviction) {
	w := ev.victim.last
	if e.unseenBy(w, e.steady.start) {
		return
	}
	if e.steady.repeats == nil {
		e.steady.repeats = map[evictionOfJob][]*Write{}
	}
	key := evictionOfJob{
		victim:   controllerUID(ev.victim),
		claimant: controllerUID(ev.claimant),
		members:  fmt.Sprint(ev.Members),
	}
	e.steady.repeats[key] = append(e.steady.repeats[key], w)
	if repeats := e.steady.repeats[key]; len(repeats) == loopLength {
		report := e.about(repeats...)
		report(EvictionsPayOff, "one job was evicted %d times for %s under steady demand", loopLength, ev.Claimant)
	}
}
