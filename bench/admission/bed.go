package main

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/admission"
	"muster.dev/muster/internal/schedule/fit"
)

const (
	leader    = "bench"
	namespace = "bench"
	gangSize  = 10
)

// bed is admission on an engine that has no server. It keeps each plan from the engine.
type bed struct {
	admission.Admission
	engine  *engine.Engine
	version int
	// took and cpu are those of the latest decision. cpu includes the garbage collector's.
	took, cpu time.Duration
	writes    []plan.Effect
}

// newBed has a default queue, and empty nodes of 16 CPUs in three zones.
func newBed(nodes int) *bed {
	b := &bed{}
	b.engine = engine.New(engine.Config{
		Reconcilers: []plan.Reconciler{b},
		Now:         time.Now,
		Leader:      leader,
		Wake:        func(engine.Task) {},
		Spread:      engine.InParallel,
		Panicked:    utilruntime.Must,
	})
	for _, resource := range b.engine.Resources() {
		utilruntime.Must(b.engine.Feed(resource).Replace(nil, "1"))
	}
	b.put(plan.Queues.Resource, &scheduling.Queue{ObjectMeta: metav1.ObjectMeta{Name: scheduling.DefaultQueue}})
	for i := range nodes {
		b.put(plan.Nodes.Resource, newNode(i))
	}
	return b
}

func newNode(i int) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName(i)}}
	node.Labels = map[string]string{corev1.LabelHostname: node.Name, corev1.LabelTopologyZone: strconv.Itoa(i % 3)}
	node.Status.Allocatable = fit.Amounts{"cpu": 16_000, "memory": 64 << 30, "pods": 110}.List()
	return node
}

func nodeName(i int) string { return fmt.Sprint("node-", i) }

// Decide implements plan.Reconciler.
func (b *bed) Decide(s plan.Snapshot) plan.Plan {
	runtime.GC()
	cpuBefore := cpuTime()
	start := time.Now()
	decided := b.Admission.Decide(s)
	b.took = time.Since(start)
	b.cpu = cpuTime() - cpuBefore
	b.writes = nil
	for _, step := range decided.Steps {
		b.writes = append(b.writes, step...)
	}
	return plan.Plan{}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	utilruntime.Must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// decide returns how many gangs the decision placed.
func (b *bed) decide() (placed int) {
	_, err := b.engine.Pass(context.Background(), engine.Task{Reconciler: b})
	utilruntime.Must(err)
	for _, effect := range b.writes {
		if effect.Milestone == plan.Placed {
			placed++
		}
	}
	return placed
}

func (b *bed) stamp(obj plan.Object) plan.Object {
	b.version++
	obj.SetResourceVersion(strconv.Itoa(b.version + 1))
	obj.SetUID(types.UID(obj.GetName()))
	return obj
}

func (b *bed) put(resource *plan.Resource, obj plan.Object) {
	utilruntime.Must(b.engine.Feed(resource).Update(b.stamp(obj)))
}

func (b *bed) remove(resource *plan.Resource, name string) {
	obj := resource.New()
	obj.SetNamespace(namespace)
	obj.SetName(name)
	utilruntime.Must(b.engine.Feed(resource).Delete(b.stamp(obj)))
}

func needing(millicores int) corev1.PodSpec {
	requests := fit.Amounts{"cpu": int64(millicores), "memory": 1 << 30}.List()
	return corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}}
}

func newPod(name, node string, millicores int) *corev1.Pod {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"app": name}}
	pod := &corev1.Pod{ObjectMeta: meta, Spec: needing(millicores)}
	pod.Spec.NodeName = node
	return pod
}

func newGang(name string, millicores, size int) *v1alpha1.Gang {
	members := fmt.Sprint("0-", size-1)
	template := corev1.PodTemplateSpec{Spec: needing(millicores)}
	template.Labels = map[string]string{"app": name}
	return &v1alpha1.Gang{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   namespace,
			Name:        name,
			Annotations: map[string]string{"muster.dev/leader": leader},
		},
		Spec: v1alpha1.GangSpec{
			Queue:   scheduling.DefaultQueue,
			PodSets: []v1alpha1.PodSet{{Name: "worker", Members: members, Required: members, Template: template}},
		},
	}
}
