package why

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/gang"
)

func factsAboutPod(t *testing.T, status string) Facts {
	facts := factsAbout(workload.State{Phase: "Running", Active: 1})
	facts.Cluster = nodes(8)
	facts.Pods = []*corev1.Pod{podWith(t, status)}
	return facts
}

func waitsIn(state string) string {
	return "{phase: Pending, containerStatuses: [{name: main, state: {waiting: " + state + "}}]}"
}

func TestAPodThatDoesNoWorkIsExplained(t *testing.T) {
	const pull = "Failed to pull image: not found"
	for name, c := range map[string]struct {
		status   string
		warnings []Warning
		want     []string
	}{
		"a failed mount": {
			status:   waitsIn("{reason: ContainerCreating}"),
			warnings: []Warning{{Reason: "FailedMount", Message: `secret "key" not found`}},
			want: []string{
				"n0 has yet to start",
				`is FailedMount: secret "key" not found`,
				"help: create the Secret",
			},
		},
		"a failed pull": {
			status: waitsIn("{reason: ErrImagePull, message: not found}"),
			want:   []string{"waits in ErrImagePull: not found", "help: correct the image"},
		},
		"the back-off after it": {
			status: waitsIn("{reason: ImagePullBackOff, message: Back-off pulling image}"),
			warnings: []Warning{
				{Reason: "Failed", Message: "Error: ImagePullBackOff"},
				{Reason: "Failed", Message: pull},
			},
			want: []string{"cannot start: Back-off", pull, "help: correct the image"},
		},
		"an image that is never pulled": {
			status: waitsIn("{reason: ErrImageNeverPull, message: not present}"),
			want:   []string{"not present", "imagePullPolicy"},
		},
		"an unknown reason": {
			status: waitsIn("{reason: CreateContainerError}"),
			want:   []string{"in CreateContainerError"},
		},
		"a warning from before the bind": {
			status:   "{phase: Pending}",
			warnings: []Warning{{Reason: "FailedScheduling", Message: "no room"}},
			want:     []string{"is 60m old, and the node n0 has yet to start", "!no room"},
		},
		"an init container": {
			status: "{phase: Pending, initContainerStatuses: [{name: fetch, state: {running: {}}}]}",
			want:   []string{"runs its init container fetch"},
		},
		"a dead node that the user may not see": {
			status:   `{phase: Running, conditions: [{type: Ready, status: "False"}]}`,
			warnings: []Warning{{Reason: "NodeNotReady", Message: "Node is not ready"}},
			want:     []string{"is not ready on the node n0", "Node is not ready"},
		},
		"a warning from before the start": {
			status:   `{phase: Running, containerStatuses: [{state: {running: {startedAt: "2001-09-09T01:46:40Z"}}}]}`,
			warnings: []Warning{{Reason: "FailedMount", Message: "timed out"}},
			want:     []string{"is not ready", "!timed out"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			facts := factsAboutPod(t, c.status)
			for i := range c.warnings {
				c.warnings[i].LastSeen = facts.Now.Add(-time.Minute)
			}
			facts.Warnings = Warnings{"train-0": c.warnings}
			wantAnswer(t, facts, append(c.want, "!"+Progressing)...)
		})
	}
}

func TestADeadNodeIsNamed(t *testing.T) {
	facts := factsAboutPod(t, readyPod)
	wantCauses(t, facts, Progressing)
	facts.Cluster.Nodes["n0"].Status.Conditions[0].Status = corev1.ConditionUnknown
	wantAnswer(
		t,
		facts,
		"train-0 is on the node n0, which is unreachable",
		"'kubectl taint node n0 node.kubernetes.io/out-of",
	)
	facts.Pods[0].DeletionTimestamp = new(metav1.NewTime(facts.Now.Add(-5 * time.Minute)))
	wantAnswer(t, facts, "should have stopped 5m ago", "that node is unreachable")
	facts.Cluster = nil
	facts.Denied = map[Right]bool{toChangeNodes: true}
	wantAnswer(t, facts, "should have stopped 5m ago", "have an administrator", "!kubectl")
}

func TestAJobWithoutPodsIsNeverSaidToProgress(t *testing.T) {
	facts := factsAbout(workload.State{Phase: "Running", Active: 1})
	if answer := Explain(facts); !answer.Unexplained || strings.Contains(answer.String(), Progressing) {
		t.Errorf("got %+v", answer)
	}
	facts.Warnings = Warnings{
		"train": {{Reason: "FailedCreate", Message: "exceeded quota: small", LastSeen: facts.Now}},
	}
	wantAnswer(t, facts, "exceeded quota: small", adviceForQuota)
	facts.Job.State.Passing = tracking.Blocker{Reason: tracking.PodTerminating, Message: "waits until a pod has left"}
	wantCauses(t, facts, "waits until a pod has left")
}

func TestAnEvictionByTheKubeletIsNoFaultOfTheProgram(t *testing.T) {
	facts := factsAboutPod(t, `{phase: Failed, reason: Evicted, message: "The node was low on resource: memory. ", `+
		`containerStatuses: [{name: main, state: {terminated: {exitCode: 137, reason: ContainerStatusUnknown}}}]}`)
	facts.Failure = FailureOf(facts.Pods[0])
	const evicted = "pod train-0 was evicted by the kubelet of node n0: The node was low on resource: memory."
	wantAnswer(t, facts, "Earlier: "+evicted)
	facts.Job.State.Outcome = workload.Failed
	wantAnswer(t, facts, "  "+evicted, "help: request all the memory", "!137", "!Earlier")
}

func TestAContainerThatNeverStartedHasNoExitCodeAndNoOutput(t *testing.T) {
	facts := factsAboutPod(t, `{phase: Failed, reason: DeadlineExceeded, message: too late, containerStatuses: `+
		`[{name: main, state: {terminated: {exitCode: 137, reason: ContainerStatusUnknown, message: not located}}}]}`)
	facts.Failure = FailureOf(facts.Pods[0])
	facts.Job.State.Outcome = workload.Failed
	facts.Warnings = Warnings{facts.Pods[0].UID: {{Reason: "FailedMount", Message: "no key", LastSeen: facts.Now}}}
	const cause = "container main never started (too late)"
	wantAnswer(t, facts, cause, "FailedMount: no key", "help: create the Secret", "!137", "!muster logs")
}

func TestRestartsAndEvictionsAreToldWhenTheyAreOver(t *testing.T) {
	facts := factsAboutPod(t, readyPod)
	facts.Job.State.Retries = 2
	facts.Job.State.RetryCause = "pod train-1 failed with exit code 3"
	eviction := setback(v1alpha1.Reclaim)
	eviction.Over = true
	withTicket(&facts, gang.Ticket{Eviction: eviction})
	wantAnswer(
		t,
		facts,
		Progressing,
		"Earlier: it was retried 2 times, last because pod train-1 failed with exit code 3",
		"Earlier: it lost its room",
	)
	facts.Warnings = Warnings{
		"train": {{Reason: "Evicted", Message: "It lost its room", LastSeen: facts.Now, Count: 3}},
	}
	wantAnswer(t, facts, Progressing, "Earlier: it lost its room (3 times, last 0s ago)")
}

func TestNoCommandIsAdvisedWithoutTheRightToRunIt(t *testing.T) {
	denied := map[Right]bool{}
	for right := range requestsOf(factsAbout(workload.State{}).Job) {
		denied[right] = true
	}
	failed := factsAboutPod(t, "{phase: Failed}")
	failed.Job.State.Outcome = workload.Failed
	failed.Failure = FailureOf(failed.Pods[0])
	all := []Facts{failed, factsAbout(workload.State{}), factsAbout(workload.State{Suspended: true})}
	for reason := range remedies {
		all = append(all, factsAbout(workload.State{Blocker: tracking.Blocker{Reason: reason, Message: "text"}}))
	}
	commands := 0
	for _, facts := range all {
		commands += strings.Count(Explain(facts).String(), "'muster ")
		facts.Denied = denied
		wantAnswer(t, facts, "!'muster ", "!'kubectl ")
	}
	if commands == 0 {
		t.Error("not even a user with every right is advised a command")
	}
}
