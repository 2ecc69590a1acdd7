package sim

import (
	"fmt"
	"strings"
	"testing"

	"muster.dev/muster/internal/client/forecast"
	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/view"
	"muster.dev/muster/internal/client/why"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/volcanojob"
	"muster.dev/muster/internal/schedule/queues"
	"muster.dev/muster/test/script"
)

func worldAfter(t *testing.T, lines string) *World {
	t.Helper()
	w := New()
	t.Cleanup(w.close)
	for _, line := range script.ParseAll(lines) {
		if err := w.Do(line); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
	}
	return w
}

// wantOfWhy asks about a Volcano Job, with a forecast. A part that begins with "!" must be absent.
func wantOfWhy(t *testing.T, w *World, name string, parts ...string) {
	t.Helper()
	objects := view.Objects{}
	for _, o := range w.stage.Everything() {
		objects[o.Resource] = append(objects[o.Resource], o.Object.DeepCopyObject().(plan.Object))
	}
	facts := w.factsAbout(jobOf(volcanojob.Definition.Job, w.stage.Get(plan.VolcanoJobs.Resource, name)))
	stored := script.All(w.stage, plan.Queues)
	tree := queues.NewTree(stored)
	for _, q := range stored {
		facts.Queues = append(facts.Queues, &jobs.Queue{Name: q.Name, Parent: queues.Root, Node: tree.Find(q.Name)})
	}
	if err := facts.Foresee(t.Context(), forecast.Of(objects)); err != nil {
		t.Fatal(err)
	}
	answer := why.Explain(facts).String() + "\n"
	for _, part := range parts {
		if text, absent := strings.CutPrefix(part, "!"); strings.Contains(answer, text) == absent {
			t.Errorf("want %q of:\n%s", part, answer)
		}
	}
}

// TestWhatWhyAdvisesStartsTheJob also submits the next change that is not advised, which must not.
func TestWhatWhyAdvisesStartsTheJob(t *testing.T) {
	const reserved = `node n1 8
		vcjob early {runningEstimate: 5m, tasks: [{name: w, replicas: 1}]}
		vcjob first {runningEstimate: 20m, tasks: [{name: w, replicas: 4}]}
		vcjob slow {runningEstimate: 3h, tasks: [{name: w, replicas: 1}]}
		vcjob big {runningEstimate: 1h, tasks: [{name: w, replicas: 7}]}`
	const limited = `node n1 16
		create Queue/a {spec: {capability: {cpu: 8}}}
		create Queue/b {spec: {capability: {cpu: 2}}}
		create Queue/c {}
		create Queue/d {metadata: {annotations: {muster.dev/namespaces: team=other}}}
		vcjob first {queue: a, tasks: [{name: w, replicas: 3}]}`
	spec := func(queue, estimate string, pods int) string {
		const format = "vcjob mine {queue: %s, runningEstimate: %s, tasks: [{name: w, replicas: %d}]}"
		return fmt.Sprintf(format, queue, estimate, pods)
	}
	for name, c := range map[string]struct {
		cluster, asked, advised, beyond string
		want                            []string
	}{
		"a shorter estimate": {
			cluster: reserved,
			asked:   spec("default", "2h", 2),
			advised: spec("default", "19m", 2),
			beyond:  spec("default", "21m", 2),
			want: []string{
				"submitted with an estimate of at most 19m, in spec.runningEstimate\n",
				"in its way is vcjob/big, which starts first, and should end in about 80m\n",
				"expected to start in about 80m",
				"!in place of",
			},
		},
		"a smaller size": {
			cluster: limited,
			asked:   spec("a", "1h", 8),
			advised: spec("a", "1h", 5),
			beyond:  spec("a", "1h", 6),
			want: []string{
				"submitted with 5 pods in place of 8\n",
				"in its way is vcjob/first, which runs, and has no estimate\n",
				"its start is unknown",
				"!an estimate of",
			},
		},
		"another queue": {
			cluster: limited,
			asked:   spec("a", "1h", 8),
			advised: spec("c", "1h", 8),
			beyond:  spec("d", "1h", 8),
			want:    []string{"submitted to the queue c\n", "!the queue b\n", "!the queue d\n"},
		},
		"a size that can fit": {
			cluster: limited,
			asked:   spec("c", "1h", 17),
			advised: spec("c", "1h", 13),
			beyond:  spec("c", "1h", 14),
			want:    []string{"with 13 pods in place of 17\n", "!help: wait", "!or wait", "!in its way", "!expected"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			wantOfWhy(t, worldAfter(t, c.cluster+"\n"+c.asked), "mine", c.want...)
			worldAfter(t, c.cluster+"\n"+c.advised+"\nwant mine gang=Running")
			worldAfter(t, c.cluster+"\n"+c.beyond+"\nwant mine made=0")
		})
	}
}

func TestWhyMarksJobsThatHaveOverrunTheirEstimates(t *testing.T) {
	w := worldAfter(t, `node n1 2
		vcjob late {runningEstimate: 10m, tasks: [{name: w, replicas: 2}]}
		2 start late*
		vcjob next {tasks: [{name: w, replicas: 1}]}
		wait 15m`)
	wantOfWhy(t, w, "next", "vcjob/late, which has overrun its estimate\n", "its start is unknown")
	wantOfWhy(t, w, "late", "it has overrun its estimate of 10m by 5m\n")
}

func TestWhyPromisesNoStartBeforePodsHaveStopped(t *testing.T) {
	const full = `node n1 1
		create PriorityClass/high {value: 10}
		queue q evict=preempt
		work old q 1
		start old*
		`
	for _, lines := range []string{"work mine q 1 class=high", "delete old\nwork mine q 1"} {
		wantOfWhy(t, worldAfter(t, full+lines), "mine", "as soon as the pods that are stopping have ended", "!at once")
	}
}

func TestWhyDoesNotTellAGangToWaitForTheRoomOfDaemons(t *testing.T) {
	w := worldAfter(t, `node n1 2
		foreign agent n1
		adopt Pod/agent Node/n1
		vcjob mine {tasks: [{name: w, replicas: 2}]}`)
	wantOfWhy(t, w, "mine", "even if all other jobs ended", "with 1 pod in place of 2", "!help: wait", "!or wait")
}

func TestWhyNamesWhoHasTheLimitAndWhoWillTakeTheNodes(t *testing.T) {
	const limited = `node n1 2
		create Queue/a {spec: {capability: {cpu: 2}}}
		vcjob first {queue: a, runningEstimate: 1h, tasks: [{name: w, replicas: 2}]}
		vcjob mine {queue: a, tasks: [{name: w, replicas: 2}]}
		`
	const plain = "job plain {template: {spec: {nodeName: null, " +
		"containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}}}"
	w := worldAfter(t, limited+plain)
	wantOfWhy(t, w, "mine", "job/plain, which starts first", "vcjob/first, which runs", "its start is unknown")

	w = worldAfter(t, limited+"refuse test create pods\n"+plain)
	wantOfWhy(t, w, "mine", "!job/plain", "expected to start in about")
}
