package why

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/batchjob"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/gang"
)

// factsAbout describes a Job that was submitted an hour ago.
func factsAbout(state workload.State) Facts {
	now := time.Unix(1e9, 0)
	obj := &unstructured.Unstructured{}
	obj.SetName("train")
	obj.SetUID("train")
	obj.SetCreationTimestamp(metav1.NewTime(now.Add(-time.Hour)))
	typed := &batchv1.Job{Spec: batchv1.JobSpec{ManagedBy: new(batchjob.ManagedBy)}}
	job := jobs.Job{Unstructured: obj, Kind: batchjob.Definition.Job, Typed: typed, State: state}
	return Facts{Now: now, Job: job}
}

func factsAboutGang(t *testing.T, status string) Facts {
	facts := factsAbout(workload.State{Phase: "Running"})
	facts.Cluster = nodes(8, 8)
	facts.Gang = &v1alpha1.Gang{}
	if err := yaml.Unmarshal([]byte("{spec: {size: 4}, status: "+status+"}"), facts.Gang); err != nil {
		t.Fatal(err)
	}
	return facts
}

// nodes returns a cluster with a node for each number of CPUs. The first is called n0.
func nodes(sizes ...int64) *Cluster {
	var list []*corev1.Node
	for i, size := range sizes {
		name := fmt.Sprint("n", i)
		node := &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}},
		}
		node.Status.Allocatable = cpus(size)
		node.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("110")
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		list = append(list, node)
	}
	return ClusterOf(list)
}

// decode reads YAML.
func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), value); err != nil {
		t.Fatal(err)
	}
	return value
}

// readyPod is the status of a pod that is at work.
const readyPod = `{phase: Running, conditions: [{type: Ready, status: "True"}]}`

// podWith returns the pod train-0 on the node n0, which is as old as its job.
func podWith(t *testing.T, status string) *corev1.Pod {
	t.Helper()
	const rest = `metadata: {name: train-0, uid: train-0, creationTimestamp: "2001-09-09T00:46:40Z"},
		spec: {nodeName: n0}`
	pod := decode[corev1.Pod](t, "{"+rest+", status: "+status+"}")
	pod.Status.StartTime = &pod.CreationTimestamp
	return pod
}

// withTicket stores a ticket in the Job's ledger.
func withTicket(facts *Facts, ticket gang.Ticket) {
	job := facts.Job.Typed
	ledger := tracking.EncodeLedger(job, map[string]any{"gang": ticket})
	job.SetAnnotations(map[string]string{tracking.LedgerAnnotation: ledger})
}

func failedWrite(message string, at time.Time) Warnings {
	return Warnings{"train": {{Reason: string(tracking.FailedWrite), Message: message, LastSeen: at}}}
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
	facts.Warnings = failedWrite("Too long", facts.Now.Add(-30*time.Minute))
	wantCauses(t, facts,
		"a write kept failing, last reported 30m ago: Too long",
		"its controller has seen it, but has not been able to store a status")
}

func TestAFailedWriteThatIsOverOrKnownIsLeftOut(t *testing.T) {
	running := factsAbout(workload.State{Phase: "Running", Active: 1})
	running.Warnings = failedWrite("denied", running.Now.Add(-30*time.Minute))
	running.Pods = []*corev1.Pod{podWith(t, readyPod)}
	wantCauses(t, running, "nothing holds it up")

	blocked := factsAbout(workload.State{Blocker: tracking.Blocker{Reason: tracking.FailedWrite, Message: "denied"}})
	blocked.Warnings = failedWrite("denied", blocked.Now)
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
		if len(advice) == 0 || !strings.Contains(advice[0], want) {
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
