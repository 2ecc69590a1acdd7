package main

import (
	"context"
	"flag"
	"fmt"
	"os/exec"
	"slices"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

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
	start func(context.Context, *bed) (process, error)
	// run returns when all of a shape's work is done.
	run func(ctx context.Context, b *bed, namespace string, s shape) error
}

// process is a running controller.
type process struct {
	pid  int
	kill func()
}

var allContenders = []contender{
	{name: muster, start: startMuster("--leader-elect=false"), run: submitJobs(new(batchjob.ManagedBy))},
	{name: builtin, start: startBuiltin(cluster.Unthrottled...), run: submitJobs(nil)},
	{name: "Built-in, default limits", start: startBuiltin(), run: submitJobs(nil)},
	{
		name:  "Bare loop",
		start: func(context.Context, *bed) (process, error) { return process{kill: func() {}}, nil },
		run:   runBareLoop,
	},
}

// startMuster passes on the benchmark's arguments too.
func startMuster(flags ...string) func(context.Context, *bed) (process, error) {
	return func(ctx context.Context, b *bed) (process, error) {
		own := []string{
			"--kubeconfig",
			b.cluster.Kubeconfig(),
			"--metrics-bind-address=0",
			"--health-probe-bind-address=0",
		}
		cmd := exec.CommandContext(ctx, b.binaries.Path("muster-controller"), slices.Concat(own, flags, flag.Args())...)
		if err := cmd.Start(); err != nil {
			return process{}, err
		}
		return process{pid: cmd.Process.Pid, kill: func() {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		}}, nil
	}
}

func startBuiltin(flags ...string) func(context.Context, *bed) (process, error) {
	return func(_ context.Context, b *bed) (process, error) {
		args := append(cluster.ControllerManagerArgs(b.cluster.Kubeconfig(), "job-controller"), flags...)
		started, err := b.cluster.StartProgram("job-controller", cluster.ControllerManager, args...)
		if err != nil {
			return process{}, err
		}
		return process{pid: started.PID(), kill: started.Kill}, nil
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
			if err := limited(
				func() (*corev1.Pod, error) { return pods.Create(ctx, pod, metav1.CreateOptions{}) },
			); err != nil {
				return err
			}
			if err := awaitAll(ctx, ended); err != nil {
				return err
			}
			return limited(func() (*corev1.Pod, error) {
				return pods.Patch(
					ctx,
					pod.Name,
					types.MergePatchType,
					[]byte(`{"metadata":{"finalizers":null}}`),
					metav1.PatchOptions{},
				)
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
