package why

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/batchjob"
	"muster.dev/muster/internal/kinds/workload"
)

// factsAbout describes a Job that was submitted an hour ago.
func factsAbout(state workload.State) Facts {
	now := time.Unix(1e9, 0)
	obj := &unstructured.Unstructured{}
	obj.SetName("train")
	obj.SetUID("train")
	obj.SetCreationTimestamp(metav1.NewTime(now.Add(-time.Hour)))
	job := jobs.Job{Unstructured: obj, Kind: batchjob.Definition.Job, Typed: &batchv1.Job{}, State: state}
	return Facts{Now: now, Job: job}
}

func factsAboutGang(t *testing.T, status string) Facts {
	facts := factsAbout(workload.State{Phase: "Running"})
	facts.Gang = &v1alpha1.Gang{}
	if err := yaml.Unmarshal([]byte("{spec: {size: 4}, status: "+status+"}"), facts.Gang); err != nil {
		t.Fatal(err)
	}
	return facts
}

func wantCauses(t *testing.T, facts Facts, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, Explain(facts).Causes); diff != "" {
		t.Error(diff)
	}
}

func TestAFailedWriteExplainsAJobWithoutAStatus(t *testing.T) {
	facts := factsAbout(workload.State{})
	wantCauses(t, facts, "no controller has taken it up")
	facts.FailedWrites = []FailedWrite{{Message: "Too long", LastSeen: facts.Now.Add(-30 * time.Minute)}}
	wantCauses(t, facts,
		"a write kept failing, last reported 30m ago: Too long",
		"its controller has seen it, but has not been able to store a status")
}

func TestAFailedWriteThatIsOverOrKnownIsLeftOut(t *testing.T) {
	running := factsAbout(workload.State{Phase: "Running", Active: 1})
	running.FailedWrites = []FailedWrite{{Message: "denied", LastSeen: running.Now.Add(-30 * time.Minute)}}
	wantCauses(t, running, "nothing holds it up")

	blocked := factsAbout(workload.State{Blocker: tracking.Blocker{Reason: tracking.FailedWrite, Message: "denied"}})
	blocked.FailedWrites = []FailedWrite{{Message: "denied", LastSeen: blocked.Now}}
	wantCauses(t, blocked, "denied")
}

func TestThePlaceAndTheReservationAreWorkedOutWhenAsked(t *testing.T) {
	facts := factsAboutGang(t, "{reason: Queued, message: waits for its turn}")
	facts.Queues = []*jobs.Queue{
		{Name: "day", Running: 5, Waiting: []jobs.Waiter{{UID: "other"}, {UID: "train"}, {UID: "last"}}},
		{Name: "night", Waiting: []jobs.Waiter{{Namespace: "lab", Job: "vcjob/big", Reserved: true}}},
	}
	wantCauses(t, facts,
		"it is number 2 of 3 waiting in the queue day, which runs 5",
		"its gang of 4 pods: waits for its turn",
		"vcjob/big in lab, of the queue night, has the reservation: nothing may start that would delay it")
}

func TestEachReasonOfAGangHasItsAdvice(t *testing.T) {
	for reason, want := range map[string]string{
		"NoRoom":          "add nodes",
		"Queued":          "higher priority",
		"NoQueue":         "create the queue",
		"NoPriorityClass": "create the PriorityClass",
		"Volume":          "StorageClass",
		"ForeignGate":     "scheduling gate",
		"Refused":         "that refuses it",
		"NotBound":        "queues again",
		"BadQueue":        "corrected",
		"QueueForbidden":  "muster.dev/namespaces",
		"Evicting":        "victims",
		"Evicted":         "lost no retry",
	} {
		advice := Explain(factsAboutGang(t, "{message: text, reason: "+reason+"}")).Advice
		if len(advice) != 1 || !strings.Contains(advice[0], want) {
			t.Errorf("%s: got %q, want %q", reason, advice, want)
		}
	}
}

func TestAdviceFollowsTheCauseAndNotAWordInTheMessage(t *testing.T) {
	for message, want := range map[string]string{
		"Cannot create Pod default/quota-report-0: denied by a webhook": "",
		"Cannot create Pod default/a: exceeded quota: small":            adviceForQuota,
	} {
		facts := factsAbout(workload.State{Blocker: tracking.Blocker{Reason: tracking.FailedCreate, Message: message}})
		if got := strings.Join(Explain(facts).Advice, ""); got != want {
			t.Errorf("%s: got %q, want %q", message, got, want)
		}
	}
}

func TestAForeignGateIsNamedBesideMustersOwn(t *testing.T) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "train-0"}}
	pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: tracking.Gate}, {Name: "example.com/approval"}}
	facts := factsAbout(workload.State{Phase: "Running"})
	facts.Pods = []*corev1.Pod{pod}
	wantCauses(t, facts, "pod train-0 has the scheduling gate example.com/approval")
}
