package sim

import (
	"fmt"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	jobsetapi "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	"sigs.k8s.io/jobset/pkg/constants"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/batchjob"
	"muster.dev/muster/internal/kinds/jobset"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/test/script"
)

// setController models JobSet's own controller, for one set and one moment. It has no failure rules, and takes a
// set's success policy to be that all Jobs of its targets succeed.
type setController struct {
	world *World
	set   *jobsetapi.JobSet
	// jobs are those of the present attempt, and outdated the others.
	jobs, outdated []*batchv1.Job
}

func (w *World) jobSetChores() (chores []chore) {
	if w.held["jobset"] {
		return nil
	}
	for _, set := range script.All(w.stage, jobset.JobSets) {
		if set.DeletionTimestamp != nil {
			continue
		}
		c := setController{world: w, set: set}
		for _, child := range w.stage.ChildrenOf(set, plan.Jobs.Resource) {
			if job := child.(*batchv1.Job); job.Labels[constants.RestartsKey] == c.attempt() {
				c.jobs = append(c.jobs, job)
			} else {
				c.outdated = append(c.outdated, job)
			}
		}
		chores = append(chores, c.chores()...)
	}
	return chores
}

func (c setController) attempt() string { return strconv.Itoa(int(c.set.Status.Restarts)) }

func outcomeOf(job *batchv1.Job) workload.Outcome { return batchjob.Definition.Job.State(job).Outcome }

// chores writes the counts only once the Jobs are as they should be, as the real controller does.
func (c setController) chores() []chore {
	if c.set.Status.TerminalState != "" {
		finished := func(job *batchv1.Job) bool { return outcomeOf(job) != workload.Unfinished }
		return c.deletions(slices.DeleteFunc(c.jobs, finished))
	}
	status := c.set.Status.DeepCopy()
	status.ReplicatedJobsStatus = nil
	for _, replicated := range c.set.Spec.ReplicatedJobs {
		status.ReplicatedJobsStatus = append(status.ReplicatedJobsStatus, c.count(replicated.Name))
	}
	chores := c.deletions(c.outdated)
	if concluded := c.judge(status); !concluded {
		chores = slices.Concat(chores, c.additions(), c.toggles())
	}
	if len(chores) > 0 || equality.Semantic.DeepEqual(status, &c.set.Status) {
		return chores
	}
	target := script.Found{Ref: jobset.JobSets.Ref(c.set), Object: c.set}
	return []chore{c.world.editing(target, engine.Status, func(obj plan.Object) {
		obj.(*jobsetapi.JobSet).Status = *status
	})}
}

func (c setController) count(name string) jobsetapi.ReplicatedJobStatus {
	counts := jobsetapi.ReplicatedJobStatus{Name: name}
	for _, job := range c.jobs {
		switch outcome := outcomeOf(job); {
		case job.Labels[jobsetapi.ReplicatedJobNameKey] != name:
			continue
		case outcome == workload.Succeeded:
			counts.Succeeded++
		case outcome == workload.Failed:
			counts.Failed++
		default:
			counts.Active += min(job.Status.Active, 1)
			if int(job.Status.Succeeded+ptr.Deref(job.Status.Ready, 0)) >= batchjob.Width(&job.Spec) {
				counts.Ready++
			}
		}
	}
	return counts
}

// judge restarts or ends the set, and reports whether it has.
func (c setController) judge(status *jobsetapi.JobSetStatus) (concluded bool) {
	targets := ptr.Deref(c.set.Spec.SuccessPolicy, jobsetapi.SuccessPolicy{}).TargetReplicatedJobs
	failed := false
	succeeded := true
	for i, counts := range status.ReplicatedJobsStatus {
		failed = failed || counts.Failed > 0
		if len(targets) == 0 || slices.Contains(targets, counts.Name) {
			succeeded = succeeded && counts.Succeeded == c.set.Spec.ReplicatedJobs[i].Replicas
		}
	}
	switch {
	case failed && status.Restarts < ptr.Deref(c.set.Spec.FailurePolicy, jobsetapi.FailurePolicy{}).MaxRestarts:
		status.Restarts++
	case failed:
		c.end(status, jobsetapi.JobSetFailed)
	case succeeded:
		c.end(status, jobsetapi.JobSetCompleted)
	}
	return failed || succeeded
}

func (c setController) end(status *jobsetapi.JobSetStatus, verdict jobsetapi.JobSetConditionType) {
	status.TerminalState = string(verdict)
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type:               string(verdict),
		Status:             metav1.ConditionTrue,
		LastTransitionTime: metav1.NewTime(c.world.now),
	})
}

func (c setController) deletions(jobs []*batchv1.Job) (chores []chore) {
	for _, job := range jobs {
		if job.DeletionTimestamp != nil {
			continue
		}
		chores = append(chores, func(api engine.API) error {
			options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}
			_, err := api.Delete(c.world.ctx, plan.Jobs.Ref(job), options)
			return err
		})
	}
	return chores
}

func (c setController) suspended() bool { return ptr.Deref(c.set.Spec.Suspend, false) }

// due returns the replicated jobs whose Jobs may be made and resumed.
func (c setController) due() (due []jobsetapi.ReplicatedJob) {
	complete := map[string]bool{}
	ready := map[string]bool{}
	inOrder := ptr.Deref(c.set.Spec.StartupPolicy, jobsetapi.StartupPolicy{}).StartupPolicyOrder == jobsetapi.InOrder
	for _, replicated := range c.set.Spec.ReplicatedJobs {
		unmet := func(d jobsetapi.DependsOn) bool {
			return !complete[d.Name] && (d.Status == jobsetapi.DependencyComplete || !ready[d.Name])
		}
		if !slices.ContainsFunc(replicated.DependsOn, unmet) {
			due = append(due, replicated)
		}
		counts := c.count(replicated.Name)
		complete[replicated.Name] = counts.Succeeded == replicated.Replicas
		ready[replicated.Name] = counts.Succeeded+counts.Ready == replicated.Replicas
		if inOrder && !c.suspended() && !ready[replicated.Name] {
			break
		}
	}
	return due
}

func (c setController) additions() (chores []chore) {
	strategy := ptr.Deref(c.set.Spec.FailurePolicy, jobsetapi.FailurePolicy{}).RestartStrategy
	if strategy == jobsetapi.BlockingRecreate && len(c.outdated) > 0 {
		return nil
	}
	for _, replicated := range c.due() {
		for index := range int(replicated.Replicas) {
			key := plan.Key{Namespace: c.set.Namespace, Name: fmt.Sprint(c.set.Name, "-", replicated.Name, "-", index)}
			build := func() plan.Object { return c.newJob(replicated, index) }
			chores = append(chores, c.world.creating(plan.Jobs.Resource, key, build)...)
		}
	}
	return chores
}

func (c setController) newJob(replicated jobsetapi.ReplicatedJob, index int) *batchv1.Job {
	template := replicated.Template.DeepCopy()
	job := &batchv1.Job{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	job.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(c.set, jobset.JobSets.GroupVersionKind)}
	job.Spec.Suspend = new(c.suspended())
	for key, value := range map[string]string{
		jobsetapi.JobSetNameKey:        c.set.Name,
		jobsetapi.JobSetUIDKey:         string(c.set.UID),
		jobsetapi.ReplicatedJobNameKey: replicated.Name,
		jobsetapi.JobIndexKey:          strconv.Itoa(index),
		constants.RestartsKey:          c.attempt(),
	} {
		metav1.SetMetaDataLabel(&job.ObjectMeta, key, value)
		metav1.SetMetaDataLabel(&job.Spec.Template.ObjectMeta, key, value)
	}
	return job
}

// toggles suspends all Jobs, and resumes those that are due.
func (c setController) toggles() (chores []chore) {
	due := c.due()
	for _, job := range c.jobs {
		isOwn := func(r jobsetapi.ReplicatedJob) bool { return r.Name == job.Labels[jobsetapi.ReplicatedJobNameKey] }
		differs := ptr.Deref(job.Spec.Suspend, false) != c.suspended() && outcomeOf(job) == workload.Unfinished
		if differs && (c.suspended() || slices.ContainsFunc(due, isOwn)) {
			toggle := func(obj plan.Object) { obj.(*batchv1.Job).Spec.Suspend = new(c.suspended()) }
			target := script.Found{Ref: plan.Jobs.Ref(job), Object: job}
			chores = append(chores, c.world.editing(target, engine.Whole, toggle))
		}
	}
	return chores
}
