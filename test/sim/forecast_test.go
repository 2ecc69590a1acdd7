package sim

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/client/forecast"
	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/client/view"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/test/script"
)

const (
	usualSeeds = 30
	// otherOrders is how many orders of the controller's steps are tried to show that a seed has a race.
	otherOrders = 20
)

var (
	forecasts = flag.Int("forecasts", usualSeeds, "how many seeds to hold a forecast against")
	// In victimSeeds it matters when a victim queues again.
	victimSeeds = []uint64{69, 115, 129, 240, 264, 291, 751}
	// In racingSeeds it matters whether admission decides before or after the room of an ended job is free.
	racingSeeds = []uint64{113, 149}
)

// TestTheForecastComesTrue forecasts a busy cluster under a new job or a changed queue, and then makes that change.
func TestTheForecastComesTrue(t *testing.T) {
	var seeds []uint64
	for seed := range uint64(*forecasts) {
		seeds = append(seeds, *firstSeed+seed)
	}
	if *forecasts == usualSeeds {
		seeds = slices.Concat(seeds, victimSeeds, racingSeeds)
	}
	seen := map[string]int{}
	for _, seed := range seeds {
		f, diff := tryForecast(t, seed, nil)
		mayRace := seed >= usualSeeds && !slices.Contains(victimSeeds, seed)
		if diff != "" && (!mayRace || !comesTrueInAnotherOrder(t, seed)) {
			t.Errorf("seed %d: -forecast +controller:\n%s", seed, diff)
		}
		for _, j := range f.Jobs {
			seen[string(j.Outcome)]++
			for _, e := range j.Evictions {
				seen[fmt.Sprint(e.Cause, " whole=", e.Whole)]++
			}
		}
	}
	t.Log(seen)
	for _, wanted := range []string{
		"Runs", "Starts", "Waits", "Evicted", "Never",
		"Reclaim whole=true", "Preempt whole=true", "Reclaim whole=false",
	} {
		if seen[wanted] == 0 {
			t.Errorf("no seed has reached %s", wanted)
		}
	}
}

// comesTrueInAnotherOrder shows, of a seed that differs, that the controller itself has more than one outcome.
func comesTrueInAnotherOrder(t *testing.T, seed uint64) bool {
	for order := range uint64(otherOrders) {
		if _, diff := tryForecast(t, seed, rand.New(rand.NewPCG(seed, 2+order))); diff == "" {
			t.Logf("seed %d has a race: the forecast comes true in other order %d", seed, order)
			return true
		}
	}
	return false
}

// tryForecast returns how the controller departs from the forecast, if it does. The order holds from the forecast on.
func tryForecast(t *testing.T, seed uint64, order *rand.Rand) (f *forecast.Forecast, diff string) {
	p := &punctual{World: New(), Rand: rand.New(rand.NewPCG(seed, 1)), t: t}
	defer p.close()
	if *forecasts == 1 {
		p.Trace = t.Logf
	}
	p.populate()
	f = p.forecastAndChange()
	p.order = order
	p.runUntil(f.Now.Add(24 * time.Hour))
	if diff := cmp.Diff(foretold(f), p.happened(f.Now)); diff != "" {
		return f, diff + "\n" + strings.Join(p.lines, "\n")
	}
	return f, ""
}

// punctual is a world whose jobs run for exactly their estimates, and whose evicted pods stop at once.
type punctual struct {
	*World
	*rand.Rand
	t     *testing.T
	lines []string
	jobs  int
	// order picks the controller's next step. If it is nil, the steps go in turn.
	order *rand.Rand
}

func (p *punctual) do(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	p.lines = append(p.lines, line)
	if err := p.Do(script.Parse(line)); err != nil {
		p.t.Fatalf("%v\n%s", err, strings.Join(p.lines, "\n"))
	}
}

func (p *punctual) oneOf(choices ...string) string { return choices[p.IntN(len(choices))] }

func (p *punctual) populate() {
	for i := range 2 + p.IntN(3) {
		p.do("node n%d %d", i, 2+p.IntN(3))
	}
	p.do("foreign other n0")
	p.do("create PriorityClass/high {value: 10}")
	for _, name := range []string{"q", "r", "s"} {
		evict := p.oneOf("none", "reclaim", "preempt", "reclaim,preempt", "reclaim,preempt")
		p.do("queue %s evict=%s min-runtime=%s %s", name, evict, p.oneOf("0s", "0s", "150s"), p.queueSpec())
	}
	for range 5 + p.IntN(6) {
		p.submit()
		pause := time.Duration(1+p.IntN(20)) * time.Second
		p.lines = append(p.lines, "wait "+pause.String())
		p.runUntil(p.now.Truncate(time.Second).Add(pause))
	}
}

func (p *punctual) queueSpec() string {
	deserved := fmt.Sprintf("deserved: {cpu: %d}", 1+p.IntN(5))
	return "{" + p.oneOf(deserved, deserved, "weight: 2", "capability: {cpu: 4}", "dequeueStrategy: fifo") + "}"
}

func (p *punctual) submit() (name string) {
	p.jobs++
	name = fmt.Sprintf("j%02d", p.jobs)
	queue := p.oneOf("q", "q", "r", "s")
	pods := 1 + p.IntN(4)
	seconds := 30 + p.IntN(1000)
	class := p.oneOf("", "", "high")
	if p.IntN(6) == 0 {
		const job = "queued %s %s {parallelism: %d, completions: %[3]d, template: {spec: {priorityClassName: %q}}}"
		p.do(job, name, queue, pods, class)
		return name
	}
	minimum := []int{pods, pods, 1 + p.IntN(pods)}[p.IntN(3)]
	const work = "work %s %s %d min=%d cpu=%s class=%s {spec: {runningEstimate: %ds}}"
	p.do(work, name, queue, pods, minimum, p.oneOf("1", "1", "2"), class, seconds)
	return name
}

func (p *punctual) objects() view.Objects {
	objects := view.Objects{}
	for _, o := range p.stage.Everything() {
		objects[o.Resource] = append(objects[o.Resource], o.Object.DeepCopyObject().(plan.Object))
	}
	return objects
}

// forecastAndChange gives the forecast the change as a user would, in a manifest, before the controller has seen it.
func (p *punctual) forecastAndChange() *forecast.Forecast {
	objects := p.objects()
	p.do("pause")
	resource := plan.Queues.Resource
	name := p.oneOf("q", "r", "s")
	if p.IntN(3) == 0 {
		p.do("edit Queue/%s %s", name, p.queueSpec())
	} else {
		name = p.submit()
		resource = plan.VolcanoJobs.Resource
		if p.stage.Get(resource, name) == nil {
			resource = plan.Jobs.Resource
		}
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(p.stage.Get(resource, name))
	if err != nil {
		p.t.Fatal(err)
	}
	file := manifest.Object{Unstructured: &unstructured.Unstructured{Object: fields}}
	file.SetGroupVersionKind(resource.GroupVersionKind)
	changed, obstacles := forecast.Of(objects).Apply([]manifest.Object{file}, "test")
	f, err := changed.Forecast(p.t.Context(), p.now)
	if err != nil || len(obstacles) > 0 {
		p.t.Fatal(err, obstacles)
	}
	p.do("resume")
	return f
}

// runUntil is the kubelets.
func (p *punctual) runUntil(end time.Time) {
	for p.failure == nil {
		p.runInOrder()
		if stopping := p.podsOnNodes(deletedGracefully); len(stopping) > 0 {
			p.endPods(stopping, "fail", "143")
			continue
		}
		if pending := p.podsOnNodes(inPhase(corev1.PodPending)); len(pending) > 0 {
			p.endPods(pending, "start")
			continue
		}
		if !p.now.Before(end) {
			return
		}
		next := end
		if timer, set := p.leader.nextTimer(); set && timer.Before(next) {
			next = timer
		}
		for _, pod := range p.podsOnNodes(anyPod) {
			if due := p.dueTime(pod); !due.IsZero() && due.Before(next) {
				next = due
			}
		}
		p.now = slices.MaxFunc([]time.Time{p.now, next}, time.Time.Compare)
		p.finishDueJobs()
	}
	p.t.Fatal(p.failure)
}

func (p *punctual) runInOrder() {
	for moves := 0; p.order != nil && moves < maxMoves; moves++ {
		choreFirst := p.order.IntN(2) == 0
		moved := p.deliverAll() || (choreFirst && p.doChore(0)) || p.step(p.order.Int(), "") || p.doChore(0)
		if !moved {
			break
		}
	}
	p.runFor(0)
}

func (p *punctual) dueTime(pod *corev1.Pod) time.Time {
	g, _ := p.stage.Get(plan.Gangs.Resource, gang.KeyOf(pod).Name).(*v1alpha1.Gang)
	if g == nil || g.Spec.ExpectedSeconds == 0 || g.Status.PlacedAt == nil {
		return time.Time{}
	}
	return g.Status.PlacedAt.Add(time.Duration(g.Spec.ExpectedSeconds) * time.Second)
}

// finishDueJobs deletes an elastic job, whose pods that have yet to run would otherwise go on past its estimate.
func (p *punctual) finishDueJobs() {
	due := p.podsOnNodes(func(pod *corev1.Pod) bool {
		due := p.dueTime(pod)
		return !due.IsZero() && !due.After(p.now)
	})
	unfinished := map[string]bool{}
	for _, pod := range due {
		g := p.stage.Get(plan.Gangs.Resource, gang.KeyOf(pod).Name).(*v1alpha1.Gang)
		if !gang.Parse(g).AllSeated() {
			unfinished[g.OwnerReferences[0].Name] = true
		}
	}
	p.endPods(due, "succeed")
	for name := range unfinished {
		if err := p.stage.Do(p.ctx, script.Parse("delete "+name)); err != nil {
			p.t.Fatal(err)
		}
		p.takeInChanges(nil)
	}
}

// happened has a line for each start and each eviction from some time on, in order.
func (p *punctual) happened(from time.Time) []string {
	var events []string
	for _, write := range p.logOf[plan.Gangs.Resource] {
		g := write.Object.(*v1alpha1.Gang)
		if write.Change == audit.Removed || len(g.OwnerReferences) == 0 {
			continue
		}
		job := g.OwnerReferences[0].Name
		if at := g.Status.PlacedAt; at != nil && !at.Time.Before(from) {
			events = append(events, event(at.Sub(from), job, "starts"))
		}
		for _, e := range g.Status.Evictions {
			if !e.At.Time.Before(from) {
				events = append(events, event(e.At.Sub(from), job, eviction(e.Cause, e.Claimant, len(e.Members) == 0)))
			}
		}
	}
	return inOrder(events)
}

func foretold(f *forecast.Forecast) []string {
	var events []string
	for _, j := range f.Jobs {
		if !j.Start.Before(f.Now) {
			events = append(events, event(j.Start.Sub(f.Now), j.Name, "starts"))
		}
		for _, e := range j.Evictions {
			events = append(events, event(e.At.Sub(f.Now), j.Name, eviction(e.Cause, "test/"+e.For.Name, e.Whole)))
			if !e.Restart.IsZero() {
				events = append(events, event(e.Restart.Sub(f.Now), j.Name, "starts"))
			}
		}
	}
	return inOrder(events)
}

func event(after time.Duration, job, what string) string {
	return fmt.Sprintf("%6.0f s: %s %s", after.Seconds(), job, what)
}

func eviction(cause v1alpha1.EvictionCause, claimant string, whole bool) string {
	return fmt.Sprintf("is evicted for %s: %s, whole=%t", claimant, cause, whole)
}

func inOrder(events []string) []string { return slices.Compact(slices.Sorted(slices.Values(events))) }
