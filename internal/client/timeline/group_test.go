package timeline

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/verify/audit"
)

// group writes the PodGroup "pg", which has the UID h.job.
func (h *historyBuilder) group(second float64, owner metav1.OwnerReference, fields string) {
	h.write(second, plan.PodGroups.Resource, h.job, fields)
	h.last().SetName("pg")
	h.last().SetOwnerReferences([]metav1.OwnerReference{owner})
}

func (h *historyBuilder) member(second float64, name string, owner types.UID, phase string) {
	h.write(second, plan.Pods.Resource, name, "status: {phase: "+phase+"}")
	h.last().SetOwnerReferences([]metav1.OwnerReference{{UID: owner, Controller: new(true)}})
	h.last().SetAnnotations(map[string]string{
		scheduling.KubeGroupNameAnnotationKey: "pg",
		tracking.SchedulerAnnotation:          tracking.VolcanoScheduler,
	})
}

const placed = `spec: {queue: q, size: 2}, status: {placedAt: "2026-01-01T00:00:02Z"}`

func TestAGroupIsDrawnAsItsOwner(t *testing.T) {
	mpi := metav1.OwnerReference{APIVersion: "kubeflow.org/v2beta1", Kind: "MPIJob", Name: "pi", UID: "pi"}
	h := historyBuilder{job: "first"}
	h.member(0, "early", "pi", "Pending")
	h.group(1, mpi, "")
	h.write(1, plan.Jobs.Resource, "launcher", "")
	h.write(2, plan.Gangs.Resource, "gang", placed)
	h.member(3, "worker", "pi", "Running")
	h.member(3, "launcher-x", "launcher", "Running")
	h.member(4, "worker", "pi", "Failed")
	h.group(4, mpi, "status: {phase: Completed}")
	// The replacement brings the group back to life, and decides its outcome.
	h.member(5, "replacement", "pi", "Running")
	h.group(5, mpi, "status: {phase: Running}")
	h.member(6, "replacement", "pi", "Succeeded")
	h.group(7, mpi, "status: {phase: Running}")
	h.Writes[len(h.Writes)-1].Change = audit.Removed
	h.job = "namesake"
	h.member(8, "next", "pi", "Pending")
	h.group(9, mpi, "")

	drawn := from(&h.History)
	type row struct {
		Name           string
		Started, Ended seconds
		Outcome        outcome
		Marks          int
		Pods           []string
	}
	var got []row
	for _, j := range drawn.Jobs {
		got = append(
			got,
			row{Name: j.Name, Started: j.Started, Ended: j.Ended, Outcome: j.Outcome, Marks: len(j.Marks)},
		)
	}
	for _, p := range drawn.Pods {
		got[p.Job].Pods = append(got[p.Job].Pods, p.Name)
	}
	want := []row{
		{
			Name:    "mpijob/pi",
			Started: 3,
			Ended:   7,
			Outcome: succeeded,
			Marks:   1,
			Pods:    []string{"early", "worker", "replacement"},
		},
		{Name: "job/launcher", Started: 3, Ended: 9, Outcome: unfinished, Pods: []string{"launcher-x"}},
		{Name: "mpijob/pi", Started: 9, Ended: 9, Outcome: unfinished, Pods: []string{"next"}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheGroupOfAJobLendsItItsMarks(t *testing.T) {
	h := historyBuilder{job: "implicit"}
	h.write(0, plan.Jobs.Resource, "etl", "")
	h.group(1, metav1.OwnerReference{APIVersion: "batch/v1", Kind: "Job", Name: "etl", UID: "etl"}, "")
	h.write(2, plan.Gangs.Resource, "gang", placed)
	drawn := from(&h.History).Jobs
	if len(drawn) != 1 || len(drawn[0].Marks) != 1 {
		t.Errorf("want one job with the mark of an admission, got %+v", drawn)
	}
}
