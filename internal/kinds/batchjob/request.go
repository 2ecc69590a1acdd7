package batchjob

import (
	"cmp"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	schedulingv1 "k8s.io/api/scheduling/v1alpha3"
	"k8s.io/utils/ptr"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

// request is what a Job's own fields ask of gang scheduling.
type request struct {
	job *batchv1.Job
	// forVolcano is set if the pods ask for Volcano's scheduler, and Muster stands in for that.
	forVolcano bool
}

func requestOf(job *batchv1.Job, besideVolcano bool) request {
	namesVolcano := job.Spec.Template.Spec.SchedulerName == tracking.VolcanoScheduler
	return request{job: job, forVolcano: namesVolcano && !besideVolcano}
}

// QueueOf returns the queue of a Job that runs as a gang, and "" for any other. Beside a live Volcano, a Job that asks
// for it is in that queue all the same.
func QueueOf(job *batchv1.Job) string {
	if !Managed(job) {
		return labelledQueue(job)
	}
	r := requestOf(job, false)
	if r.namedQueue() != "" {
		return r.queue("")
	}
	return r.queue(ticketOf(job).DefaultQueue)
}

func ticketOf(job *batchv1.Job) gang.Ticket {
	// The attempts can be many, and are of no use here.
	stored, _ := tracking.ReadLedger[struct {
		Ticket gang.Ticket `json:"gang"`
	}](job)
	return stored.Ticket
}

// joinsPodGroup reports whether the pods are members of a PodGroup, as those of an MPIJob's launcher are.
func (r request) joinsPodGroup() bool {
	return r.forVolcano && r.job.Spec.Template.Annotations[scheduling.KubeGroupNameAnnotationKey] != ""
}

// queue returns "" for a Job that is no gang. The Job's namespace may have given it a queue.
func (r request) queue(ofNamespace string) string {
	switch {
	case r.joinsPodGroup():
		return ""
	case r.forVolcano || r.gangPolicy() != nil:
		return cmp.Or(r.namedQueue(), ofNamespace, scheduling.DefaultQueue)
	default:
		return cmp.Or(r.namedQueue(), ofNamespace)
	}
}

func (r request) namedQueue() string {
	annotated, _ := r.volcanoAnnotation(scheduling.QueueNameAnnotationKey)
	return cmp.Or(labelledQueue(r.job), annotated)
}

func labelledQueue(job *batchv1.Job) string {
	if queue, labelled := job.Labels[gang.QueueLabel]; labelled {
		return cmp.Or(queue, scheduling.DefaultQueue)
	}
	return ""
}

// minimum returns how many of so many pods must start together.
func (r request) minimum(pods int, ofNamespace string) int {
	text, _ := r.volcanoAnnotation(scheduling.VolcanoGroupMinMemberAnnotationKey)
	annotated, valid := parseMinimum(text)
	switch policy := r.gangPolicy(); {
	case policy != nil && policy.MinCount != nil:
		return min(pods, int(*policy.MinCount))
	case valid:
		return min(pods, annotated)
	case policy != nil || labelledQueue(r.job) != "" || ofNamespace != "":
		return pods
	default:
		// This is Volcano's default.
		return min(pods, 1)
	}
}

// parseMinimum takes 0 as Volcano does: the pods start one by one.
func parseMinimum(text string) (minimum int, valid bool) {
	n, err := strconv.ParseInt(text, 10, 32)
	return max(int(n), 1), err == nil && n >= 0
}

// volcanoAnnotation returns a value and its field. The Job's own goes first, since the template's cannot be corrected.
func (r request) volcanoAnnotation(key string) (value, field string) {
	switch {
	case !r.forVolcano:
		return "", ""
	case r.job.Annotations[key] != "":
		return r.job.Annotations[key], "metadata.annotations." + key
	default:
		return r.job.Spec.Template.Annotations[key], "spec.template.metadata.annotations." + key
	}
}

func (r request) gangPolicy() *schedulingv1.WorkloadPodGroupGangSchedulingPolicy {
	if policy := r.scheduling().SchedulingPolicy; policy != nil {
		return policy.Gang
	}
	return nil
}

func (r request) scheduling() batchv1.JobSchedulingConfiguration {
	return ptr.Deref(r.job.Spec.Scheduling, batchv1.JobSchedulingConfiguration{})
}
