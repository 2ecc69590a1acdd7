// Command admission times one decision of admission, with no API server, at two sizes of cluster.
package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/bench/rig"
	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/admission"
	"muster.dev/muster/internal/schedule/fit"
)

const (
	leader   = "bench"
	gangSize = 10
)

type shape struct {
	name string
	// stuck adds as many gangs again, which are too large for the room that is left.
	stuck bool
	// sizes is how many different requests the gangs have.
	sizes int
}

func main() {
	runs := flag.Int("runs", 15, "runs of each size")
	flag.Parse()
	fmt.Println(
		"| Gangs | 1,000 pods, 500 nodes, 100 gangs | 10,000 pods, 5,000 nodes, 1,000 gangs | Ratio |\n|---|---|---|---|",
	)
	for _, s := range []shape{{name: "Of 8 sizes; all fit", stuck: false, sizes: 8}, {name: "Of 8 sizes, with as many more left waiting", stuck: true, sizes: 8}, {name: "No two of one size", stuck: false, sizes: 1000}} {
		var times [2][]time.Duration
		for range *runs {
			for i, gangs := range []int{100, 1000} {
				times[i] = append(times[i], measure(s, gangs))
			}
		}
		small := rig.Median(times[0]).Seconds()
		large := rig.Median(times[1]).Seconds()
		fmt.Printf("| %s | %.1f ms | %.1f ms | %.1f |\n", s.name, 1000*small, 1000*large, large/small)
	}
}

// timed keeps the plan from the engine, which has no server.
type timed struct {
	admission.Admission
	took   time.Duration
	placed int
}

func (t *timed) Decide(s plan.Snapshot) plan.Plan {
	runtime.GC()
	start := time.Now()
	decided := t.Admission.Decide(s)
	t.took = time.Since(start)
	for _, effect := range decided.Steps[0] {
		if effect.Milestone == plan.Placed {
			t.placed++
		}
	}
	return plan.Plan{}
}

func measure(s shape, gangs int) time.Duration {
	kind := &timed{}
	objects := cluster(s, gangs)
	e := engine.New(
		engine.Config{
			Reconcilers: []plan.Reconciler{kind},
			Now:         time.Now,
			Leader:      leader,
			Wake:        func(engine.Task) {},
			Spread:      engine.InParallel,
		},
	)
	for _, resource := range e.Resources() {
		utilruntime.Must(e.Feed(resource).Replace(objects[resource], "1"))
	}
	if _, err := e.Pass(context.Background(), engine.Task{Reconciler: kind}); err != nil || kind.placed != gangs {
		panic(fmt.Sprintf("%d of %d gangs were placed: %v", kind.placed, gangs, err))
	}
	return kind.took
}

// cluster has five nodes for each gang, each partly taken by a foreign pod.
func cluster(s shape, gangs int) map[*plan.Resource][]any {
	random := rand.New(rand.NewPCG(1, 1))
	objects := map[*plan.Resource][]any{}
	named := func(name ...any) metav1.ObjectMeta {
		return metav1.ObjectMeta{Name: fmt.Sprint(name...), ResourceVersion: "1"}
	}
	needing := func(millicores int) corev1.PodSpec {
		return corev1.PodSpec{
			Containers: []corev1.Container{
				{
					Resources: corev1.ResourceRequirements{
						Requests: fit.Amounts{"cpu": int64(millicores), "memory": 1 << 30}.List(),
					},
				},
			},
		}
	}
	add := func(resource *plan.Resource, obj plan.Object) { objects[resource] = append(objects[resource], obj) }
	addGang := func(name metav1.ObjectMeta, millicores, size int) {
		members := fmt.Sprint("0-", size-1)
		name.Annotations = map[string]string{"muster.dev/leader": leader}
		add(
			plan.Gangs.Resource,
			&v1alpha1.Gang{ObjectMeta: name, Spec: v1alpha1.GangSpec{Queue: "default", PodSets: []v1alpha1.PodSet{
				{
					Name:     "worker",
					Members:  members,
					Required: members,
					Template: corev1.PodTemplateSpec{Spec: needing(millicores)},
				},
			}}},
		)
	}
	add(plan.Queues.Resource, &scheduling.Queue{ObjectMeta: named("default")})
	for i := range 5 * gangs {
		add(
			plan.Nodes.Resource,
			&corev1.Node{
				ObjectMeta: named("node-", i),
				Status: corev1.NodeStatus{
					Allocatable: fit.Amounts{"cpu": 16_000, "memory": 64 << 30, "pods": 110}.List(),
				},
			},
		)
		foreign := &corev1.Pod{ObjectMeta: named("foreign-", i), Spec: needing(1 + random.IntN(4000))}
		foreign.Spec.NodeName = fmt.Sprint("node-", i)
		add(plan.Pods.Resource, foreign)
	}
	for i := range gangs {
		addGang(named("early-", i), 4000+i%s.sizes*2000/s.sizes, gangSize)
		if s.stuck {
			// The first of these needs half the nodes whole, and all others wait behind it.
			size := gangSize
			if i == 0 {
				size = 5 * gangs / 2
			}
			addGang(named("late-", i), 12_000, size)
		}
	}
	return objects
}
