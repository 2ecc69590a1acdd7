package why

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/queues"
)

func factsAboutParent(t *testing.T, kind, cause, rest string) Facts {
	metadata := `metadata: {name: p, creationTimestamp: "2001-09-09T00:46:40Z",
		annotations: {muster.dev/cause: '` + cause + `'}}`
	facts := factsAbout(workload.State{})
	facts.Job = jobs.Of(jobs.KindNamed(kind), decode[unstructured.Unstructured](t, "{"+metadata+", "+rest+"}"))
	return facts
}

func TestACronJobThatCanRunNothingSaysSo(t *testing.T) {
	const cron = "apiVersion: batch.volcano.sh/v1alpha1, kind: CronJob, spec: {schedule: "
	invalid := factsAboutParent(t, "cronvcjob", "InvalidSpec: spec.schedule: bad", cron+"bad}")
	wantAnswer(t, invalid, "cronvcjob/p is invalid", "correct the spec")

	facts := factsAboutParent(t, "cronvcjob", "", cron+"'@yearly'}")
	wantAnswer(t, facts, "cronvcjob/p is scheduled", "!queue")
	facts.QueueObstacle = obstacleOf(queues.NewTree(nil), "nope")
	wantAnswer(t, facts, "since it needs the queue nope, which does not exist", "create the queue")
}

func TestAFlowGivesTheCauseOfItsJobOnce(t *testing.T) {
	const flow = "apiVersion: flow.volcano.sh/v1alpha1, kind: JobFlow"
	facts := factsAboutParent(t, "jobflow", "NoRoom: job/train: lacks room", flow)
	wantCauses(t, facts, "job/train: lacks room")
	child := factsAboutGang(t, "{reason: NoRoom, message: lacks room}")
	child.Job.State.Blocker = tracking.Blocker{Reason: tracking.NoRoom, Message: "lacks room"}
	facts.Child = &child
	wantCauses(t, facts, "job/train: its gang of 4 pods: lacks room")
}
