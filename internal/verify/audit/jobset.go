package audit

import (
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	"sigs.k8s.io/jobset/pkg/constants"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

// jobSetResource is declared here too, since the auditor imports no kind.
var jobSetResource = plan.Declare[jobset.JobSet](jobset.GroupVersion.WithKind("JobSet"), "jobsets").
	Custom(jobset.AddToScheme)

// jobSets checks that a JobSet in a queue is one gang. It must see each write after the gangs have.
type jobSets struct {
	*gangs
	sets    map[types.UID]*setLife
	inOrder []*setLife
	// ofJob has the set that controlled each Job when that was made.
	ofJob map[types.UID]*setLife
}

func newJobSets(g *gangs) *jobSets {
	return &jobSets{gangs: g, sets: map[types.UID]*setLife{}, ofJob: map[types.UID]*setLife{}}
}

// setLife is what the history has shown of a JobSet so far.
type setLife struct {
	*jobset.JobSet
	jobWrites
	// alwaysQueued is set if every version has had the label, and everQueued if any has.
	alwaysQueued, everQueued bool
	// upset is the last write that may have ended a round: an edit, a restart or the end. It may be nil.
	upset *Write
	// begun is set once one of its Jobs may want fewer pods than its template has.
	begun bool
	// jobs has those that exist.
	jobs map[types.UID]*batchv1.Job
	// attempts has, for each Gang that the set has had, the attempt of its first pod, or "".
	attempts map[string]string
	// overruled has the Gangs that someone else deleted before the set had ended their round, which then goes on.
	overruled map[string]bool
}

// setLedger is what a JobSet stores before it deletes a Gang.
type setLedger struct {
	Gang struct {
		Round int `json:"round"`
	} `json:"gang"`
}

// hasLeft reports whether the set has stored a later round than that of a Gang.
func (l *setLife) hasLeft(gang *v1alpha1.Gang) bool {
	round, _ := strconv.Atoi(gang.Name[strings.LastIndex(gang.Name, "-")+1:])
	ledger := readLedger[setLedger](l.Annotations[ledgerAnnotation])
	return ledger != nil && ledger.Gang.Round > round
}

func (s *jobSets) observe(w *Write) {
	switch obj := w.Object.(type) {
	case *jobset.JobSet:
		s.observeSet(w, obj)
	case *batchv1.Job:
		s.observeJob(w, obj)
	case *v1alpha1.Gang:
		if set := s.sets[controllerUID(obj)]; set != nil {
			s.observeGang(w, set, obj)
		}
	case *corev1.Pod:
		if set := s.ofJob[controllerUID(obj)]; set != nil {
			s.observePod(w, set, obj)
		}
	}
}

func (s *jobSets) observeSet(w *Write, obj *jobset.JobSet) {
	if w.Change == Added {
		set := &setLife{JobSet: obj, alwaysQueued: true, jobs: map[types.UID]*batchv1.Job{}}
		set.attempts = map[string]string{}
		set.overruled = map[string]bool{}
		s.sets[obj.UID] = set
		s.inOrder = append(s.inOrder, set)
	}
	set := s.sets[obj.UID]
	if set == nil {
		return
	}
	before := set.JobSet
	set.JobSet = obj
	set.advance(w)
	_, queued := obj.Labels["muster.dev/queue"]
	justQueued := queued && !set.everQueued && w.Change != Added
	set.alwaysQueued = set.alwaysQueued && queued
	set.everQueued = set.everQueued || queued
	edited := obj.Generation != before.Generation || obj.Status.Restarts != before.Status.Restarts
	if edited || justQueued || set.over() {
		set.upset = w
	}
}

func (l *setLife) over() bool { return l.leaving() || l.Status.TerminalState != "" }

func (s *jobSets) observeJob(w *Write, job *batchv1.Job) {
	if set := s.sets[controllerUID(job)]; set != nil && w.Change == Added && job.Spec.ManagedBy != nil {
		s.ofJob[job.UID] = set
	}
	set := s.ofJob[job.UID]
	if set == nil {
		return
	}
	if before := set.jobs[job.UID]; before != nil {
		set.begun = set.begun || demandOf(before).parallelism != demandOf(job).parallelism
		s.checkFailures(w, set, before)
	}
	set.begun = set.begun || trueCondition(job, interim...) != nil
	set.jobs[job.UID] = job
	if w.Change == Removed {
		delete(set.jobs, job.UID)
	}
}

// checkFailures checks that the end of a round spends no retry, and so no restart. A Job that has failed already
// counts all its pods.
func (s *jobSets) checkFailures(w *Write, set *setLife, before *batchv1.Job) {
	if set.leaving() || trueCondition(before, batchv1.JobFailureTarget) != nil {
		return
	}
	for _, uid := range without(uncounted(w.Object.(*batchv1.Job)).Failed, uncounted(before).Failed) {
		pod := s.pods[uid]
		if pod == nil {
			continue
		}
		key, _ := seatOf(pod.Pod)
		if takeBack := s.takenBack[key]; takeBack != nil && !set.overruled[key.Name] && !s.unseenBy(w, takeBack) {
			report := s.about(takeBack, pod.last, w)
			report(ExactCounts, "pod %s was counted as failed after its JobSet was taken back", pod.Name)
		}
	}
}

func (s *jobSets) observeGang(w *Write, set *setLife, gang *v1alpha1.Gang) {
	if w.Change == Added {
		s.checkGang(w, set, gang)
	}
	deleted := gang.DeletionTimestamp != nil || w.Change == Removed
	if deleted && !w.ByController && !set.hasLeft(gang) {
		set.overruled[gang.Name] = true
	}
}

// checkGang checks that a new Gang requires all pods that wait for no others, while it is plain how many they are.
func (s *jobSets) checkGang(w *Write, set *setLife, gang *v1alpha1.Gang) {
	set.attempts[gang.Name] = ""
	if set.begun || !set.alwaysQueued || s.unseenBy(w, set.upset) {
		return
	}
	minimum := int(gang.Spec.Minimum)
	if pods := set.independentPods(); minimum < pods {
		report := s.about(set.last, w)
		report(WholeGangs, "gang %s requires %d pods, and its JobSet starts with %d", gang.Name, minimum, pods)
	}
}

func (l *setLife) independentPods() (pods int) {
	for _, replicated := range l.Spec.ReplicatedJobs {
		if len(replicated.DependsOn) == 0 {
			d := demandOf(&batchv1.Job{Spec: replicated.Template.Spec})
			pods += int(replicated.Replicas) * min(d.parallelism, d.completions)
		}
	}
	return pods
}

func (s *jobSets) observePod(w *Write, set *setLife, pod *corev1.Pod) {
	key, _ := seatOf(pod)
	set.begun = set.begun || plan.PodEnded(pod) || key.Name == ""
	if w.Change != Added || !set.alwaysQueued || set.leaving() {
		return
	}
	attempt := pod.Labels[constants.RestartsKey]
	switch first, own := set.attempts[key.Name]; {
	case !own || !gated(pod):
		s.about(set.last, w)(WholeGangs, "pod %s was made outside the gang of its JobSet", pod.Name)
	case first == "":
		set.attempts[key.Name] = attempt
	case first != attempt:
		s.about(set.last, w)(WholeGangs, "gang %s has outlasted a restart of its JobSet", key.Name)
	}
}

// hostOf returns nil unless a pod was made for a Gang of its Job's set.
func (s *jobSets) hostOf(pod *corev1.Pod) *setLife {
	set := s.ofJob[controllerUID(pod)]
	if set == nil {
		return nil
	}
	key, _ := seatOf(pod)
	if _, own := set.attempts[key.Name]; !own {
		return nil
	}
	return set
}

// roundEnded reports whether a pod's set may have given up the round that the pod is in.
func (s *jobSets) roundEnded(m *member) bool {
	set := s.ofJob[m.job.UID]
	key, _ := seatOf(m.Pod)
	if set == nil || !set.everQueued || key.Name == "" {
		return false
	}
	return s.takenBack[key] != nil || s.unseenBy(m.first, set.upset)
}

func (s *jobSets) settled(time.Time) {
	all := s.gangs.inOrder()
	for _, set := range s.inOrder {
		own := those(all, func(gang *gangLife) bool { return controllerUID(gang) == set.UID })
		rests := set.over() || ptr.Deref(set.Spec.Suspend, false)
		placed := slices.ContainsFunc(own, func(gang *gangLife) bool { return gang.Status.PlacedAt != nil })
		switch {
		case rests && len(own) > 0:
			s.about(set.last, own[0].last)(ItSettles, "the JobSet is suspended or over, and keeps gang %s", own[0].Name)
		case !rests && set.alwaysQueued && !placed && set.Annotations[causeAnnotation] == "":
			s.about(set.last)(ItSaysWhy, "the JobSet has no room, and gives no cause")
		}
	}
}
