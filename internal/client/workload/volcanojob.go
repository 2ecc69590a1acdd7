package workload

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/volcanojob"
	"muster.dev/muster/internal/schedule/gang"
)

var volcanoJob = Kind{
	Resource: plan.VolcanoJobs.Resource,
	Names:    []string{"vcjob", "vcjobs", "vj"},
	RetryAt:  gangRetryAt,
	Prepare:  func(*unstructured.Unstructured, bool) {},
	PodSets:  func(obj plan.Object) []PodSet { return volcanoPodSets(named(obj)) },
	State:    func(obj plan.Object) State { return volcanoState(named(obj)) },
	Queue:    func(obj plan.Object) string { return named(obj).Spec.Queue },
	Check:    func(obj plan.Object) []Problem { return volcanoProblems(named(obj)) },
}

// gangRetryAt is for the kinds whose ledger embeds their ticket.
func gangRetryAt(job plan.Object, _ time.Time) time.Time {
	ticket, _ := tracking.ReadLedger[gang.Ticket](job)
	return time.Unix(ticket.Until, 0)
}

// named returns the job with its defaults, and with a stand-in for a name that is yet to be generated.
func named(obj plan.Object) *volcano.Job {
	job := volcanojob.WithDefaults(obj.(*volcano.Job))
	job.Name = cmp.Or(job.Name, job.GenerateName+"xxxxx")
	return job
}

func volcanoPodSets(job *volcano.Job) (sets []PodSet) {
	valid := len(volcanojob.Validate(job)) == 0
	for i := range job.Spec.Tasks {
		t := &job.Spec.Tasks[i]
		set := PodSet{
			Field:    fmt.Sprintf("spec.tasks[%d].template.", i),
			Template: *t.Template.DeepCopy(),
			Count:    int(t.Replicas),
		}
		spec := &set.Template.Spec
		spec.PriorityClassName = cmp.Or(spec.PriorityClassName, job.Spec.PriorityClassName)
		if valid {
			set.Sample = volcanojob.SamplePod(job, t)
			// A plugin may supply the command.
			for c := range spec.Containers {
				spec.Containers[c].Command = set.Sample.Spec.Containers[c].Command
			}
		} else {
			set.Count = 0
		}
		sets = append(sets, set)
	}
	return sets
}

func volcanoProblems(job *volcano.Job) (problems []Problem) {
	for _, err := range volcanojob.Validate(job) {
		problems = append(problems, Problem{Field: err.Field, Text: err.ErrorBody(), Fatal: true})
	}
	for _, gap := range volcanojob.Gaps(job) {
		problems = append(problems, Problem{Field: gap.Field, Text: gap.Problem, Waits: gap.Hard})
	}
	return problems
}

func volcanoState(job *volcano.Job) State {
	status := job.Status
	state := job.Status.State
	s := State{
		Phase: string(
			state.Phase,
		),
		Active:            int(status.Pending + status.Running),
		Succeeded:         int(status.Succeeded),
		Failed:            int(status.Failed),
		Wanted:            volcanojob.Size(&job.Spec),
		ToleratesRestarts: !limitsRestarts(job),
	}
	if status.RetryCount > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("retries: %d", status.RetryCount))
	}
	switch state.Phase {
	case volcano.Completed:
		s.Outcome = Succeeded
	case volcano.Failed, volcano.Terminated:
		s.Outcome = Failed
	case volcano.Aborted:
		s.Suspended = true
		s.Hold = "it is aborted, because " + state.Message
		return s
	default:
		if !volcanojob.WindingDown(job) && state.Reason != "PodTerminating" {
			s.Hold = state.Message
		}
		return s
	}
	s.Reason = state.Reason
	s.Message = state.Message
	s.Ended = state.LastTransitionTime.Time
	return s
}

func limitsRestarts(job *volcano.Job) bool {
	policies := slices.Clone(job.Spec.Policies)
	for _, t := range job.Spec.Tasks {
		policies = append(policies, t.Policies...)
	}
	return slices.ContainsFunc(policies, func(p volcano.LifecyclePolicy) bool {
		events := append(slices.Clone(p.Events), p.Event)
		return slices.Contains(events, bus.TaskFailedEvent) || slices.Contains(events, bus.AnyEvent)
	})
}
