package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"muster.dev/muster/bench/rig"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/local/cluster"
)

// bed is an API server on which every pod succeeds as soon as it is seen, with no scheduler or node in between.
type bed struct {
	cluster  *cluster.Cluster
	binaries rig.Binaries
	client   kubernetes.Interface
	// expected maps the key of a Job or pod to the channel that its end closes.
	expected sync.Map
	shapes   int
	made     atomic.Int64
}

func newBed(ctx context.Context, local *cluster.Cluster, binaries rig.Binaries) (*bed, error) {
	config := rest.CopyConfig(local.Config)
	config.ContentType = runtime.ContentTypeProtobuf
	config.WarningHandler = rest.NoWarnings{}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	b := &bed{cluster: local, binaries: binaries, client: client}
	factory := informers.NewSharedInformerFactory(client, 0)
	finishing := make(chan struct{}, inFlight)
	handler := cache.ResourceEventHandlerFuncs{
		AddFunc: func(obj any) {
			if pod, ok := obj.(*corev1.Pod); ok {
				b.made.Add(1)
				go b.finish(ctx, pod, finishing)
			}
		},
		UpdateFunc: func(_, obj any) { b.observe(obj.(plan.Object)) },
	}
	pods := factory.Core().V1().Pods().Informer()
	jobs := factory.Batch().V1().Jobs().Informer()
	for _, informer := range []cache.SharedIndexInformer{pods, jobs} {
		if _, err := informer.AddEventHandler(handler); err != nil {
			return nil, err
		}
	}
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	return b, nil
}

// finish uses the request that costs the server least, since this work is no contender's.
func (b *bed) finish(ctx context.Context, pod *corev1.Pod, limit chan struct{}) {
	limit <- struct{}{}
	defer func() { <-limit }()
	// Nobody else writes a pod before it has ended, so this cannot conflict.
	pod = pod.DeepCopy()
	pod.Status.Phase = corev1.PodSucceeded
	_ = wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		_, err := b.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		return err == nil, nil
	})
}

func (b *bed) expect(obj plan.Object) <-chan struct{} {
	ended := make(chan struct{})
	b.expected.Store(plan.KeyOf(obj), ended)
	return ended
}

func (b *bed) observe(obj plan.Object) {
	ended := false
	switch obj := obj.(type) {
	case *corev1.Pod:
		ended = obj.Status.Phase == corev1.PodSucceeded
	case *batchv1.Job:
		ended = obj.Status.CompletionTime != nil && obj.Status.Succeeded == *obj.Spec.Completions
	}
	if !ended {
		return
	}
	signal, expected := b.expected.LoadAndDelete(plan.KeyOf(obj))
	if expected {
		close(signal.(chan struct{}))
	}
}

// time runs a shape in a namespace of its own.
func (b *bed) time(ctx context.Context, c contender, s shape) (took time.Duration, writes int, err error) {
	b.shapes++
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("shape-", b.shapes)}}
	if _, err := b.client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
		return 0, 0, err
	}
	if err := b.cluster.PrepareNamespace(ctx, namespace.Name); err != nil {
		return 0, 0, err
	}
	before, err := b.settledWrites(ctx)
	if err != nil {
		return 0, 0, err
	}
	cpu := rig.CPUSoFar(b.cluster.PIDs())
	start := time.Now()
	if err := c.run(ctx, b, namespace.Name, s); err != nil {
		return 0, 0, err
	}
	took = time.Since(start)
	cpu = rig.Since(rig.CPUSoFar(b.cluster.PIDs()), cpu)
	after, err := b.settledWrites(ctx)
	added := rig.Since(after, before)
	const progress = "%s, %s: %.3g s; CPU: %s; writes: %s\n"
	fmt.Fprintf(os.Stderr, progress, c.name, s.name, took.Seconds(), rig.List(cpu), rig.List(added))
	return took, controllerWrites(added), err
}

// settledWrites waits for the events that trail a Job, so that they count for it and slow no other.
func (b *bed) settledWrites(ctx context.Context) (rig.Writes, error) {
	return rig.WritesOnceQuiet(ctx, b.client, 300*time.Millisecond, controllerWrites)
}

// controllerWrites counts those to pods, Job statuses and events.
func controllerWrites(writes rig.Writes) (total int) {
	for key, count := range writes {
		if _, target, _ := strings.Cut(key, " "); slices.Contains([]string{"pods", "jobs/status", "events"}, target) {
			total += count
		}
	}
	return total
}
