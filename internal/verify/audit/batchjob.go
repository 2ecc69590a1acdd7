package audit

import (
	"maps"
	"math"
	"reflect"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"muster.dev/muster/api/v1alpha1"
)

// batchJobs checks the batch/v1 Jobs whose whole life is in the history.
type batchJobs struct {
	*findings
	gangs   *gangs
	sets    *jobSets
	jobs    map[types.UID]*jobLife
	inOrder []*jobLife
	// members has each pod under the Job that controls it now.
	members map[types.UID]*member
}

func newBatchJobs(f *findings, g *gangs, sets *jobSets) *batchJobs {
	return &batchJobs{
		findings: f,
		gangs:    g,
		sets:     sets,
		jobs:     map[types.UID]*jobLife{},
		members:  map[types.UID]*member{},
	}
}

// jobLife is what the history has shown of a Job so far.
type jobLife struct {
	*findings
	*batchv1.Job
	jobWrites
	verdict *Write
	pods    []*member
	// unsettled are the pods that have not ended or are held, and successes those that succeeded by themselves.
	unsettled, successes []*member
	byName               map[string]*member
	byUID                map[types.UID]*member
	byIndex              map[int][]*member
	// demands are retired by the next status write, whose precondition proves that the controller has seen the edit.
	demands   revisions[demand]
	takeBacks takeBacks
	// costsNothing tells the pods that were stopped for an eviction.
	costsNothing func(types.UID) bool
	// recalledGuest tells the pods that their PodGroup's gang has given up.
	recalledGuest func(*corev1.Pod) bool
	// roundEnded tells the pods that their JobSet's gang has given up.
	roundEnded func(*member) bool
	// listed has the pods that were ever in uncountedTerminatedPods, with the write that put them there.
	listed                   map[types.UID]*Write
	completed, failedIndexes map[int]bool
}

// member is a pod for as long as one Job controls it.
type member struct {
	podLife
	job   *jobLife
	index int
	// A guest was adopted, and one that has left was disowned.
	guest, left bool
	// A pod has strayed once its labels no longer match, and the Job is to disown it.
	strayed bool
	// A late pod comes from a create that nothing could have stopped, and must not be counted.
	late bool
	// A pod from after the verdict is late unless the controller has yet to give its attempt up.
	afterVerdict bool
	// A pod is crowded if it has lived while the Job had adopted a pod or had too many.
	crowded bool
}

func (b *batchJobs) observe(w *Write) {
	switch obj := w.Object.(type) {
	case *batchv1.Job:
		b.observeJob(w, obj)
	case *corev1.Pod:
		b.observePod(w, obj)
	case *v1alpha1.Gang:
		if j := b.jobs[controllerUID(obj)]; j != nil {
			j.takeBacks.observe(obj)
		}
	}
}

func (b *batchJobs) observeJob(w *Write, job *batchv1.Job) {
	manager := ptr.Deref(job.Spec.ManagedBy, batchv1.JobControllerName)
	if w.Change == Added && (manager == batchv1.JobControllerName || manager == "muster.dev/job-controller") {
		b.jobs[job.UID] = &jobLife{
			findings:      b.findings,
			Job:           job,
			byName:        map[string]*member{},
			byUID:         map[types.UID]*member{},
			byIndex:       map[int][]*member{},
			takeBacks:     takeBacks{},
			costsNothing:  b.gangs.costsNothing,
			recalledGuest: b.gangs.recalledGuest,
			roundEnded:    b.sets.roundEnded,
			listed:        map[types.UID]*Write{},
		}
		b.inOrder = append(b.inOrder, b.jobs[job.UID])
	}
	j := b.jobs[job.UID]
	if j == nil {
		return
	}
	before := j.Job
	previous := j.last
	j.Job = job
	j.advance(w)
	j.demands.add(demandOf(job), same)
	if j.demands.outdated() && !reflect.DeepEqual(before.Status, job.Status) {
		j.demands.retire(w.At)
	}
	if w.Change == Modified {
		j.checkCounts(before, previous)
		j.checkVerdict()
		j.checkEnd()
	}
}

func (b *batchJobs) observePod(w *Write, pod *corev1.Pod) {
	m := b.members[pod.UID]
	owner := b.jobs[controllerUID(pod)]
	if m != nil && m.job != owner {
		m.advance(w)
		m.left = true
		m = nil
		delete(b.members, pod.UID)
	}
	if owner == nil {
		return
	}
	if m == nil {
		m = &member{job: owner, guest: w.Change != Added, index: owner.indexOf(pod)}
		m.advance(w)
		b.members[pod.UID] = m
		owner.admit(m)
		return
	}
	before := m.podLife
	m.advance(w)
	owner.checkChange(m, before)
}

func (j *jobLife) admit(m *member) {
	if !m.guest {
		j.checkCreate(m)
	}
	j.pods = append(j.pods, m)
	j.unsettled = append(j.unsettled, m)
	j.byIndex[m.index] = append(j.byIndex[m.index], m)
	j.byName[m.Name] = m
	j.byUID[m.UID] = m
	if m.guest || (!m.late && j.overParallelism()) {
		j.markCrowded()
	}
}

// overParallelism is true when a create from before an edit lands beside the pods that were made after it.
func (j *jobLife) overParallelism() bool {
	return len(j.unsettled) > j.parallelism() && len(those(j.current(), (*member).active)) > j.parallelism()
}

func (j *jobLife) checkChange(m *member, before podLife) {
	if before.ownEnd == nil && m.ownEnd != nil && m.everSucceeded {
		j.successes = append(j.successes, m)
	}
	if !maps.Equal(before.Labels, m.Labels) {
		selector, err := metav1.LabelSelectorAsSelector(j.Spec.Selector)
		m.strayed = m.strayed || (err == nil && !selector.Matches(labels.Set(m.Labels)))
	}
	if j.leaving() || m.late || m.strayed {
		return
	}
	if !before.deleted() && m.deleted() && m.last.ByController && j.verdict == nil && !j.mayStop(m) {
		j.about(j.last, m.last)(VerdictsStand, "pod %s was stopped before its Job's outcome was stored", m.Name)
	}
	if before.held() && !m.held() {
		j.checkRelease(m)
	}
}

// current returns the pods that the Job controls and that are not done with.
func (j *jobLife) current() []*member {
	j.unsettled = those(j.unsettled, func(m *member) bool { return !m.left && !m.gone() && (m.held() || !m.ended()) })
	return j.unsettled
}

func (j *jobLife) indexed() bool {
	return ptr.Deref(j.Spec.CompletionMode, "") == batchv1.IndexedCompletion
}

func (j *jobLife) suspended() bool { return ptr.Deref(j.Spec.Suspend, false) }

func (j *jobLife) parallelism() int { return int(ptr.Deref(j.Spec.Parallelism, 1)) }

func (j *jobLife) completions() int { return int(ptr.Deref(j.Spec.Completions, math.MaxInt32)) }

func (j *jobLife) condition(types ...batchv1.JobConditionType) *batchv1.JobCondition {
	return trueCondition(j.Job, types...)
}

func trueCondition(job *batchv1.Job, types ...batchv1.JobConditionType) *batchv1.JobCondition {
	for _, wanted := range types {
		for i, c := range job.Status.Conditions {
			if c.Type == wanted && c.Status == corev1.ConditionTrue {
				return &job.Status.Conditions[i]
			}
		}
	}
	return nil
}

// indexOf is -1 for a pod without an index.
func (j *jobLife) indexOf(pod *corev1.Pod) int {
	index, err := strconv.Atoi(pod.Annotations[batchv1.JobCompletionIndexAnnotation])
	if err != nil || !j.indexed() {
		return -1
	}
	return index
}
