package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"muster.dev/muster/bench/rig"
	"muster.dev/muster/internal/kinds/batchjob"
	"muster.dev/muster/internal/local/cluster"
	"muster.dev/muster/internal/local/node"
)

const (
	nodes      = 16
	podsPerJob = 4
	inFlight   = 32
	// quiet outlasts the second for which the controller may put off a write under load.
	quiet = 2 * time.Second
)

var oneCPU = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}

// bed is an API server and a scheduler, with nodes that each have room for one pod. It stands in for their kubelets.
type bed struct {
	cluster *cluster.Cluster
	client  kubernetes.Interface
	// instant makes a pod succeed when it is bound. Otherwise the pod goes to running.
	instant   atomic.Bool
	running   chan *corev1.Pod
	completed chan struct{}
	submitted int
}

func newBed(ctx context.Context, local *cluster.Cluster) (*bed, error) {
	config := rest.CopyConfig(local.Config)
	config.ContentType = runtime.ContentTypeProtobuf
	b := &bed{
		cluster:   local,
		client:    kubernetes.NewForConfigOrDie(config),
		running:   make(chan *corev1.Pod, nodes),
		completed: make(chan struct{}, 1<<16),
	}
	rig.OnBind(ctx, b.client, func(pod *corev1.Pod) {
		if b.instant.Load() {
			go b.succeed(ctx, pod)
		} else {
			b.running <- pod
		}
	})
	b.watchCompletions(ctx)
	return b, errors.Join(
		local.InstallCRDs(ctx),
		node.Register(ctx, b.client, node.Shapes(1, nodes, oneCPU, nil)),
		local.PrepareNamespace(ctx, metav1.NamespaceDefault),
		local.StartScheduler(),
	)
}

func (b *bed) watchCompletions(ctx context.Context) {
	succeeded := fields.OneTermEqualSelector("status.successful", fmt.Sprint(podsPerJob))
	jobs := cache.NewListWatchFromClient(b.client.BatchV1().RESTClient(), "jobs", metav1.NamespaceAll, succeeded)
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: jobs,
		ObjectType:    &batchv1.Job{},
		Handler: cache.FilteringResourceEventHandler{
			FilterFunc: isComplete,
			Handler:    cache.ResourceEventHandlerFuncs{AddFunc: func(any) { b.completed <- struct{}{} }},
		},
	})
	go informer.RunWithContext(ctx)
}

func isComplete(obj any) bool {
	job, isJob := obj.(*batchv1.Job)
	return isJob && job.Status.CompletionTime != nil
}

func (b *bed) succeed(ctx context.Context, pod *corev1.Pod) {
	patch := []byte(`{"status": {"phase": "Succeeded"}}`)
	pods := b.client.CoreV1().Pods(pod.Namespace)
	if _, err := pods.Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status"); err != nil {
		b.cluster.Fail(fmt.Errorf("end the pod %s: %w", pod.Name, err))
	}
}

func (b *bed) submit(ctx context.Context, jobs int) error {
	container := corev1.Container{Name: "main", Image: "busybox"}
	container.Resources.Requests = oneCPU
	pod := corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{container}}
	var group errgroup.Group
	group.SetLimit(inFlight)
	for range jobs {
		b.submitted++
		job := &batchv1.Job{
			ObjectMeta: metav1.ObjectMeta{
				Name:   fmt.Sprint("job-", b.submitted),
				Labels: map[string]string{"muster.dev/queue": "default"},
			},
			Spec: batchv1.JobSpec{
				ManagedBy:   new(batchjob.ManagedBy),
				Completions: new(int32(podsPerJob)),
				Parallelism: new(int32(podsPerJob)),
				Template:    corev1.PodTemplateSpec{Spec: *pod.DeepCopy()},
			},
		}
		group.Go(func() error {
			_, err := b.client.BatchV1().Jobs(metav1.NamespaceDefault).Create(ctx, job, metav1.CreateOptions{})
			return err
		})
	}
	return group.Wait()
}

func (b *bed) writesOnceQuiet(ctx context.Context) (rig.Writes, error) {
	return rig.WritesOnceQuiet(ctx, b.client, quiet, controllerWrites)
}

// controllerWrites leaves out the scheduler's bindings, this program's reports of pods, and the API server's leases.
func controllerWrites(writes rig.Writes) (total int) {
	for key, count := range writes {
		_, target, _ := strings.Cut(key, " ")
		if !slices.Contains([]string{"pods/binding", "pods/status", "leases"}, target) {
			total += count
		}
	}
	return total
}

func byJob(pods []*corev1.Pod) [][]*corev1.Pod {
	jobs := map[string][]*corev1.Pod{}
	for _, pod := range pods {
		name := pod.Labels[batchv1.JobNameLabel]
		jobs[name] = append(jobs[name], pod)
	}
	return slices.Collect(maps.Values(jobs))
}

func receive[T any](ctx context.Context, channel <-chan T, count int) (values []T, err error) {
	for range count {
		select {
		case value := <-channel:
			values = append(values, value)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return values, nil
}
