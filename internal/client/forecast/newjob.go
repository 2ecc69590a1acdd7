package forecast

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/gang"
)

// newJob is a job of the files, as the API server would store it.
type newJob struct {
	kind   *workload.Kind
	object plan.Object
	// queuedAt is zero unless the job takes the place of one that waits.
	queuedAt time.Time
	record   record
}

// record is what a job that was exported from a cluster tells of its past. Times that it does not tell are zero.
type record struct {
	created, started, ended time.Time
	suspended, failed       bool
}

func (o *overlay) addJob(kind *workload.Kind, obj *unstructured.Unstructured) error {
	j := &newJob{kind: kind}
	if _, hasStatus := obj.Object["status"]; hasStatus {
		state := kind.State(kind.Salvage(obj))
		j.record = record{started: state.Started, ended: state.Ended, suspended: state.Suspended}
		j.record.failed = state.Outcome == workload.Failed
	}
	j.record.created = obj.GetCreationTimestamp().Time
	obj = obj.DeepCopy()
	delete(obj.Object, "status")
	kind.Prepare(obj, true)
	typed, err := o.decode(kind.Resource, obj)
	if err != nil {
		return err
	}
	for _, set := range kind.PodSets(typed) {
		if set.Count < 0 {
			return fmt.Errorf("it asks for %d pods", set.Count)
		}
	}
	j.object = typed
	typed.SetUID(types.UID(fmt.Sprintf("planned-%d", len(o.added))))
	typed.SetName(workload.NameOrSample(typed))
	typed.SetGeneration(1)
	ref := kind.Resource.Ref(typed)
	if earlier := o.named[ref]; earlier != nil && obj.GetName() != "" {
		earlier.replaceBy(j)
		return nil
	}
	o.named[ref] = j
	o.added = append(o.added, j)
	return nil
}

// replaceBy keeps the past of a job, unless its successor has its own.
func (j *newJob) replaceBy(later *newJob) {
	later.object.SetUID(j.object.GetUID())
	j.object = later.object
	if !later.record.created.IsZero() {
		j.record = later.record
	}
}

// replaceStoredJobs lets a job of the files edit one of its name that waits. One that has pods goes on as it is.
func (o *overlay) replaceStoredJobs() {
	started := map[types.UID]bool{}
	for _, pod := range all(o.Cluster, plan.Pods) {
		started[gang.JobOf(pod)] = started[gang.JobOf(pod)] || gang.Live(pod)
	}
	replaced := map[types.UID]bool{}
	o.added = slices.DeleteFunc(slices.Clone(o.added), func(j *newJob) bool {
		stored := o.earlier(j.kind.Resource, plan.KeyOf(j.object))
		if stored == nil || j.kind.State(stored).Finished() {
			return false
		}
		if started[stored.GetUID()] {
			o.Notes = append(o.Notes, refOf(j.kind, stored).String()+" runs already, so it is left as it is")
			return true
		}
		replaced[stored.GetUID()] = true
		j.queuedAt = stored.GetCreationTimestamp().Time
		j.object.SetUID(stored.GetUID())
		return false
	})
	for resource := range o.latest {
		o.drop(resource, func(obj plan.Object) bool { return replaced[obj.GetUID()] })
	}
	o.drop(plan.Gangs.Resource, func(g plan.Object) bool { return replaced[controllerOf(g)] })
}

// controllerOf returns "" for an object that has none.
func controllerOf(obj plan.Object) types.UID {
	if owner := metav1.GetControllerOfNoCopy(obj); owner != nil {
		return owner.UID
	}
	return ""
}
