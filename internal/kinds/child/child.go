// Package child is how a parent, which is a CronJob or a JobFlow, runs a Volcano Job exactly once.
//
// A name blocks a second create only while its job exists, and a history limit or a time to live soon deletes that.
// So a child is created with its start withheld. The parent records its UID in a conditional write, and only then
// lets it start. A twin that lands later has another UID, and is deleted without ever having had a pod.
package child

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

// Annotations withhold, and not finalizers, so that nothing is stuck once Muster has gone.
const (
	startAnnotation = "muster.dev/start-withheld"
	// expiryAnnotation keeps a job past its time to live, until its parent has recorded the outcome.
	expiryAnnotation = "muster.dev/expiry-withheld"
	// parentAnnotation has the parent's UID on each pod.
	parentAnnotation = "muster.dev/made-for"
)

// Unrecorded is the cause of a job whose start is withheld.
var Unrecorded = tracking.Blocker{Reason: "Unrecorded", Message: "it starts once its owner has recorded it"}

var byParent = plan.VolcanoJobs.IndexBy(func(job *volcano.Job) []string {
	if parent := metav1.GetControllerOfNoCopy(job); parent != nil {
		return []string{string(parent.UID)}
	}
	return nil
})

// Watch wakes a parent when one of its jobs changes.
func Watch(owner tracking.Owner) plan.Watch {
	parent := func(_ plan.View, job *volcano.Job) []plan.Key { return owner.KeysFor(job) }
	return plan.VolcanoJobs.Watch(parent, byParent)
}

// Of returns the jobs of a parent, by name.
func Of(view plan.View, parent metav1.Object) []*volcano.Job {
	return byParent.Find(view, string(parent.GetUID()))
}

// ParentOf returns the UID of the parent for which a pod was made, or "".
func ParentOf(pod *corev1.Pod) types.UID { return types.UID(pod.Annotations[parentAnnotation]) }

// New returns a job whose start is withheld. It shares nothing with the template.
func New(owner tracking.Owner, parent metav1.Object, name string, template volcano.JobTemplateSpec) *volcano.Job {
	job := &volcano.Job{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       parent.GetNamespace(),
			Name:            name,
			Labels:          maps.Clone(template.Labels),
			Annotations:     maps.Clone(template.Annotations),
			OwnerReferences: []metav1.OwnerReference{owner.Reference(parent)},
		},
		Spec: *template.Spec.DeepCopy(),
	}
	metav1.SetMetaDataAnnotation(&job.ObjectMeta, startAnnotation, "true")
	if job.Spec.TTLSecondsAfterFinished != nil {
		metav1.SetMetaDataAnnotation(&job.ObjectMeta, expiryAnnotation, "true")
	}
	for i := range job.Spec.Tasks {
		metav1.SetMetaDataAnnotation(&job.Spec.Tasks[i].Template.ObjectMeta, parentAnnotation, string(parent.GetUID()))
	}
	return job
}

// Create makes a job, and warns on its parent if the server refuses.
func Create(parent plan.Object, job *volcano.Job) plan.Effect {
	return plan.VolcanoJobs.Create(job).OrWarn(parent, string(tracking.FailedCreate), "Error creating job")
}

// Withheld reports whether a job may not start yet.
func Withheld(job *volcano.Job) bool { return awaitsParent(job, startAnnotation) }

// Kept reports whether a job may not expire yet.
func Kept(job *volcano.Job) bool { return awaitsParent(job, expiryAnnotation) }

// awaitsParent is false for a job that has been orphaned or copied, since nobody would take the annotation off.
func awaitsParent(job *volcano.Job, annotation string) bool {
	return metav1.HasAnnotation(job.ObjectMeta, annotation) && metav1.GetControllerOfNoCopy(job) != nil
}

// Start must follow the write that records the job on its parent.
func Start(parent plan.Object, job *volcano.Job) plan.Effect {
	return without(job, startAnnotation).Announcing(plan.Normal(parent, "SuccessfulCreate", "Created job "+job.Name))
}

// LetExpire must follow the write that records the job's outcome on its parent.
func LetExpire(job *volcano.Job) plan.Effect { return without(job, expiryAnnotation) }

func without(job *volcano.Job, annotation string) plan.Effect {
	changes := plan.Fields{"metadata": plan.Fields{"annotations": plan.Fields{annotation: nil}}}
	return plan.VolcanoJobs.Patch(job, types.MergePatchType, changes)
}

// Discard deletes a withheld job that its parent does not want. It conflicts if the job has started meanwhile.
func Discard(job *volcano.Job) plan.Effect { return plan.VolcanoJobs.Delete(job).IfUnchanged(job) }

// ConfirmGone is for a recorded job that the view lacks, which may only be because the watch lags.
func ConfirmGone(view plan.View, key plan.Key) plan.Effect {
	if namesake := plan.VolcanoJobs.Get(view, key); namesake != nil {
		return plan.VolcanoJobs.Confirm(namesake)
	}
	return plan.VolcanoJobs.ConfirmAbsent(key)
}
