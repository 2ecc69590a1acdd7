package jobset

import (
	"fmt"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	"sigs.k8s.io/jobset/pkg/constants"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/batchjob"
)

// bySet files each Job under the UID of the set that controls it.
var bySet = plan.Jobs.IndexBy(func(job *batchv1.Job) []string {
	if ref := metav1.GetControllerOfNoCopy(job); JobSets.Owns(ref) {
		return []string{string(ref.UID)}
	}
	return nil
})

// setOf returns the UID of the set for which a pod was made, or "".
func setOf(pod *corev1.Pod) types.UID { return types.UID(pod.Labels[jobset.JobSetUIDKey]) }

// attemptOf is the label that a set's new Jobs get.
func attemptOf(set *jobset.JobSet) string { return strconv.Itoa(int(set.Status.Restarts)) }

func jobName(set string, e entry, index int) string {
	return fmt.Sprintf("%s-%s-%d", set, e.Name, index)
}

// slot is the place of one Job in its set.
type slot struct {
	entry string
	index int
}

// slotOf reports whether a Job is of the set's present attempt, and is to stay.
func slotOf(set *jobset.JobSet, job *batchv1.Job) (s slot, current bool) {
	index, err := strconv.ParseUint(job.Labels[jobset.JobIndexKey], 10, 16)
	sameAttempt := job.Labels[constants.RestartsKey] == attemptOf(set)
	s = slot{entry: job.Labels[jobset.ReplicatedJobNameKey], index: int(index)}
	return s, err == nil && sameAttempt && job.DeletionTimestamp == nil
}

// child is the Job of a slot. The zero child is one that JobSet has yet to make.
type child struct {
	job *batchv1.Job
	batchjob.Progress
}

func (c child) exists() bool { return c.job != nil }

func (c child) unfinished() bool { return c.exists() && !c.Complete }

func (p *pass) findChildren() {
	p.children = map[slot]child{}
	for _, job := range p.jobs {
		if s, current := slotOf(p.set, job); current {
			p.children[s] = child{job: job, Progress: batchjob.ProgressOf(p.View, job, p.Gang)}
		}
	}
}

// childrenOf has one for each of the entries' Jobs, in order.
func (p *pass) childrenOf(entries ...entry) (children []child) {
	for _, e := range entries {
		for index := range int(e.Replicas) {
			children = append(children, p.children[slot{entry: e.Name, index: index}])
		}
	}
	return children
}
