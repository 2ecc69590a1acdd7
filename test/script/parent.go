package script

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/cronjob"
	"muster.dev/muster/internal/kinds/jobflow"
	"muster.dev/muster/internal/kinds/jobset"
)

// parentResources are those whose objects have their pods through other jobs.
var parentResources = []*plan.Resource{cronjob.CronJobs.Resource, jobflow.Flows.Resource, jobset.JobSets.Resource}

const oneTask = `{"tasks": [{"name": "w", "replicas": 1}]}`

// withSpec returns the command "COMMAND name {spec}" for a resource.
func withSpec(resource *plan.Resource) command {
	return func(s *Stage, ctx context.Context, line Line) error {
		return s.createFrom(ctx, resource, line.Word(0), "{spec: "+line.Body+"}")
	}
}

// taskSpecs returns the pod specs of a job's tasks.
func taskSpecs(job *volcano.JobSpec) (specs []*corev1.PodSpec) {
	for i := range job.Tasks {
		specs = append(specs, &job.Tasks[i].Template.Spec)
	}
	return specs
}

// parentOf returns the name of the parent of a pod's job, or "".
func (m *memory) parentOf(pod *corev1.Pod) string {
	owner := metav1.GetControllerOfNoCopy(pod)
	for _, resource := range JobResources {
		if !resource.Owns(owner) || m.get(resource, owner.Name) == nil {
			continue
		}
		parent := metav1.GetControllerOfNoCopy(m.get(resource, owner.Name))
		if slices.ContainsFunc(parentResources, func(r *plan.Resource) bool { return r.Owns(parent) }) {
			return parent.Name
		}
	}
	return ""
}

// ChildrenOf returns the jobs that a parent controls, by name.
func (s *Stage) ChildrenOf(parent metav1.Object, children *plan.Resource) []plan.Object {
	ofAnother := func(job plan.Object) bool { return !metav1.IsControlledBy(job, parent) }
	return slices.DeleteFunc(All(s, plan.Typed[plan.Object]{Resource: children}), ofAnother)
}

// describeParent gives what the commands would show, and the parent's jobs without its own name.
func (f Facts) describeParent(s *Stage, parent Found) {
	kind := kinds.All.ViewOf(parent.Resource.GroupVersionKind)
	state := kind.State(parent.Object)
	f["state"] = state.Phase
	f["reason"] = state.Reason
	f["message"] = state.Message
	f["cause"] = parent.Object.GetAnnotations()["muster.dev/cause"]
	f.set("active", state.Active)
	f.set("succeeded", state.Succeeded)
	f.set("retries", state.Retries)
	f["jobs"] = ""
	for _, job := range s.ChildrenOf(parent.Object, kind.Parent.Children) {
		f.add("jobs", strings.TrimPrefix(job.GetName(), parent.Name+"-"))
	}
	if cron, is := parent.Object.(*volcano.CronJob); is {
		f["last"] = ptr.Deref(cron.Status.LastScheduleTime, metav1.Time{}).UTC().Format(time.TimeOnly)
		f.set("has-succeeded", cron.Status.LastSuccessfulTime != nil)
	}
}
