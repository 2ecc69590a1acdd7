package main

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/bench/rig"
	"muster.dev/muster/internal/kinds/batchjob"
	"muster.dev/muster/internal/local/cluster"
)

const (
	muster  = "Muster"
	builtin = "Built-in"
	// inFlight is how many requests the benchmark itself has open at once.
	inFlight = 32
)

type contender struct {
	name  string
	start func(context.Context, *bed) (rig.Process, error)
	// run returns when all of a shape's work is done.
	run func(ctx context.Context, b *bed, namespace string, s shape) error
}

var today = contender{name: muster, start: startToday, run: submitJobs(new(batchjob.ManagedBy))}

func allContenders(other rig.Binaries) []contender {
	all := []contender{
		today,
		{name: builtin, start: startBuiltin(cluster.Unthrottled...), run: submitJobs(nil)},
		{name: "Built-in, default limits", start: startBuiltin(), run: submitJobs(nil)},
		{name: "Bare loop", start: startNothing, run: runBareLoop},
	}
	if other == "" {
		return all
	}
	startOther := func(ctx context.Context, b *bed) (rig.Process, error) {
		return other.StartController(ctx, b.cluster.Kubeconfig(), "--leader-elect=false")
	}
	return append(all, contender{name: rig.OtherBuild, start: startOther, run: today.run})
}

func startToday(ctx context.Context, b *bed) (rig.Process, error) {
	return b.binaries.StartController(ctx, b.cluster.Kubeconfig(), "--leader-elect=false")
}

func startNothing(context.Context, *bed) (rig.Process, error) {
	return rig.Process{Kill: func() {}}, nil
}

func startBuiltin(flags ...string) func(context.Context, *bed) (rig.Process, error) {
	return func(_ context.Context, b *bed) (rig.Process, error) {
		args := append(cluster.ControllerManagerArgs(b.cluster.Kubeconfig(), "job-controller"), flags...)
		started, err := b.cluster.StartProgram("job-controller", cluster.ControllerManager, args...)
		if err != nil {
			return rig.Process{}, err
		}
		return rig.Process{PID: started.PID(), Kill: started.Kill}, nil
	}
}

var podSpec = corev1.PodSpec{
	RestartPolicy: corev1.RestartPolicyNever,
	Containers:    []corev1.Container{{Name: "main", Image: "busybox", Command: []string{"true"}}},
}

func submitJobs(managedBy *string) func(context.Context, *bed, string, shape) error {
	return func(ctx context.Context, b *bed, namespace string, s shape) error {
		var completions []<-chan struct{}
		var group errgroup.Group
		group.SetLimit(inFlight)
		for i := range s.jobs {
			job := &batchv1.Job{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("job-", i)},
				Spec: batchv1.JobSpec{
					ManagedBy:   managedBy,
					Completions: new(int32(s.completions)),
					Parallelism: new(int32(s.parallelism)),
					Template:    corev1.PodTemplateSpec{Spec: podSpec},
				},
			}
			completions = append(completions, b.expect(job))
			group.Go(func() error {
				_, err := b.client.BatchV1().Jobs(namespace).Create(ctx, job, metav1.CreateOptions{})
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		return awaitAll(ctx, completions...)
	}
}

// runBareLoop does the least that any controller must: create each pod, see it end, and remove its finalizer.
func runBareLoop(ctx context.Context, b *bed, namespace string, s shape) error {
	pods := b.client.CoreV1().Pods(namespace)
	requests := make(chan struct{}, 2*inFlight)
	limited := func(request func() (*corev1.Pod, error)) error {
		requests <- struct{}{}
		defer func() { <-requests }()
		_, err := request()
		return err
	}
	var group errgroup.Group
	group.SetLimit(s.jobs * s.parallelism)
	for i := range s.pods() {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace:  namespace,
				Name:       fmt.Sprint("pod-", i),
				Finalizers: []string{"muster.dev/bench"},
			},
			Spec: podSpec,
		}
		ended := b.expect(pod)
		group.Go(func() error {
			create := func() (*corev1.Pod, error) { return pods.Create(ctx, pod, metav1.CreateOptions{}) }
			if err := limited(create); err != nil {
				return err
			}
			if err := awaitAll(ctx, ended); err != nil {
				return err
			}
			return limited(func() (*corev1.Pod, error) {
				release := []byte(`{"metadata":{"finalizers":null}}`)
				return pods.Patch(ctx, pod.Name, types.MergePatchType, release, metav1.PatchOptions{})
			})
		})
	}
	return group.Wait()
}

func awaitAll(ctx context.Context, signals ...<-chan struct{}) error {
	for _, signal := range signals {
		select {
		case <-signal:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}
