package virtual

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/policy"
	"muster.dev/muster/internal/schedule/queues"
)

var (
	epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	seeds = flag.Int("seeds", 4, "how many scenarios to play both ways")
)

// TestShortcutsChangeNothing holds the policy's memory and the hidden part of a long line against plain decisions.
// Where queues evict, hiding is not exact, so those seeds test the memory alone.
func TestShortcutsChangeNothing(t *testing.T) {
	evictions := 0
	for seed := range uint64(*seeds) {
		evict := []string{"none", "reclaim,preempt"}[seed%2]
		s := crowded(rand.New(rand.NewPCG(seed, 0)), evict)
		r := newRun(s, nil)
		if evict == "none" {
			r.line.longest = 0
		}
		quick := r.play()
		s.Decide = policy.Decide
		if diff := cmp.Diff(story(Run(s, nil)), story(quick)); diff != "" {
			t.Errorf("seed %d: -plain +quick:\n%s", seed, diff)
		}
		for _, fate := range quick.Fates {
			evictions += len(fate.Evictions)
		}
	}
	if evictions == 0 {
		t.Error("no seed has an eviction")
	}
}

func story(r Result) (lines []string) {
	for i, fate := range r.Fates {
		line := fmt.Sprintf("job %d ends at %s, evictions %d:", i, fate.End.Sub(epoch), len(fate.Evictions))
		for _, stint := range fate.Stints {
			for _, tenure := range stint.Tenures {
				line += fmt.Sprintf(" %s from %s", tenure.Node, tenure.From.Sub(epoch))
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func crowded(random *rand.Rand, evict string) Scenario {
	s := Scenario{Input: policy.Input{Now: epoch}}
	for i := range 4 {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("n", i)}}
		node.Status.Allocatable = fit.Amounts{"cpu": 4000, "pods": 110}.List()
		s.Nodes = append(s.Nodes, fit.NewNode(node))
	}
	var all []*scheduling.Queue
	for i := range 2 {
		q := &scheduling.Queue{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("q", i)}}
		q.Annotations = map[string]string{"muster.dev/evict": evict}
		q.Spec.Weight = 1 + random.Int32N(3)
		if random.IntN(3) == 0 {
			q.Spec.Capability = fit.Amounts{"cpu": 12_000}.List()
		}
		all = append(all, q)
	}
	s.Queues = queues.NewTree(all)
	for i := range 80 {
		s.Jobs = append(s.Jobs, randomJob(i, random))
	}
	return s
}

func randomJob(number int, random *rand.Rand) Job {
	name := fmt.Sprintf("job-%03d", number)
	arrival := epoch.Add(time.Duration(number/8) * 20 * time.Second)
	runtime := time.Duration(1+random.IntN(30)) * time.Minute
	request := &policy.Request{
		Key:       plan.Key{Name: name},
		UID:       types.UID(name),
		Job:       name,
		Queue:     fmt.Sprint("q", random.IntN(2)),
		QueuedAt:  arrival,
		Duration:  runtime * time.Duration(random.IntN(4)),
		Short:     true,
		Evictable: true,
	}
	shape := fit.NewShape(&corev1.Pod{}, fit.Amounts{"cpu": 1000 << random.IntN(2), "pods": 1})
	request.Required.Add("worker", shape, []int{0, 1, 2, 3, 4}[:1+2*random.IntN(3)])
	request.Demand = fit.Total(request.Required.Demands)
	priority := int32(random.IntN(10) / 9)
	return Job{
		Gang:             policy.Gang{Request: request, Priority: priority},
		Arrival:          arrival,
		Runtime:          runtime,
		ReplacesStopping: number%2 == 0,
	}
}
