package admission

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/queues"
	"muster.dev/muster/test/view"
)

func openQueue(name string) *scheduling.Queue {
	return &scheduling.Queue{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{}},
		Status:     scheduling.QueueStatus{State: scheduling.QueueStateOpen},
	}
}

// storeProblems applies the one write that a queue at rest may need, and returns that write's events.
func storeProblems(t *testing.T, q *scheduling.Queue) (events []plan.Event, wrote bool) {
	seen := view.Of(t, Queues{}.Watches(), view.Objects{plan.Queues.Resource: {q.DeepCopy()}})
	steps := Queues{}.Decide(plan.Snapshot{View: seen, Key: plan.KeyOf(q)}).Steps
	if len(steps) == 0 {
		return nil, false
	}
	value := steps[0][0].Changes["metadata"].(plan.Fields)["annotations"].(plan.Fields)[problemsAnnotation]
	delete(q.Annotations, problemsAnnotation)
	if value != nil {
		q.Annotations[problemsAnnotation] = value.(string)
	}
	return steps[0][0].Events, true
}

func TestAQueueWarnsOnceForEachChangeOfItsProblems(t *testing.T) {
	q := openQueue("q")
	for _, step := range []struct {
		evict, kind string
		warnings    int
	}{
		{evict: "always", warnings: 1},
		{evict: "always", kind: "flink", warnings: 2},
		{evict: "none"},
		{evict: "always", warnings: 1},
	} {
		q.Annotations[queues.EvictAnnotation] = step.evict
		q.Spec.Type = step.kind
		if events, wrote := storeProblems(t, q); !wrote || len(events) != step.warnings {
			t.Errorf("%+v: wrote is %t, with the events %v", step, wrote, events)
		}
		if _, wrote := storeProblems(t, q); wrote {
			t.Errorf("%+v: it writes at rest", step)
		}
	}
}

func TestTheRecordOfAQueuesProblemsIsBounded(t *testing.T) {
	q := openQueue("q")
	q.Annotations[queues.EvictAnnotation] = strings.Repeat("é", 100_000)
	q.Spec.Deserved = corev1.ResourceList{}
	q.Spec.Capability = corev1.ResourceList{}
	for i := range 1000 {
		name := corev1.ResourceName(fmt.Sprint("example.com/device-", i))
		q.Spec.Deserved[name] = resource.MustParse("2")
		q.Spec.Capability[name] = resource.MustParse("1")
	}
	events, _ := storeProblems(t, q)
	if size := len(q.Annotations[problemsAnnotation]); len(events) != mostWarnings || size > 4096 {
		t.Errorf("there are %d events, and %d bytes", len(events), size)
	}
}

// BenchmarkQueueStatus decides on a queue with a backlog, and on the root above it.
func BenchmarkQueueStatus(b *testing.B) {
	objects := view.Objects{plan.Queues.Resource: {openQueue(queues.Root)}}
	for i := range 100 {
		objects[plan.Queues.Resource] = append(objects[plan.Queues.Resource], openQueue(fmt.Sprint("q", i)))
	}
	for i := range 10_000 {
		g := &v1alpha1.Gang{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i)}, Spec: v1alpha1.GangSpec{Queue: "q0"}}
		objects[plan.Gangs.Resource] = append(objects[plan.Gangs.Resource], g)
	}
	seen := view.Of(b, Queues{}.Watches(), objects)
	for _, name := range []string{"q0", queues.Root} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Queues{}.Decide(plan.Snapshot{View: seen, Key: plan.Key{Name: name}})
			}
		})
	}
}
