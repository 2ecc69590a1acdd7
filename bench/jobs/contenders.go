package main

import (
	"context"
	"fmt"
	"os/exec"
	"time"

	"github.com/prometheus/procfs"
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
	start func(context.Context, *bed) (stopper, error)
	// run returns when all of a shape's work is done.
	run func(ctx context.Context, b *bed, namespace string, s shape) error
}

// stopper ends a controller, and returns what it used.
type stopper func() (cpu time.Duration, peakBytes int64)

var allContenders = []contender{
	{muster, startMuster, submitJobs(new(batchjob.ManagedBy))},
	{builtin, startBuiltin(cluster.Unthrottled...), submitJobs(nil)},
	{"Built-in, default limits", startBuiltin(), submitJobs(nil)},
	{"Bare loop", func(context.Context, *bed) (stopper, error) {
		return func() (time.Duration, int64) { return 0, 0 }, nil
	}, runBareLoop},
}

func startMuster(ctx context.Context, b *bed) (stopper, error) {
	cmd := exec.CommandContext(ctx, b.binaries.Path("muster-controller"),
		"--kubeconfig", b.cluster.Kubeconfig(), "--leader-elect=false", "--metrics-bind-address=0", "--health-probe-bind-address=0")
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return measuring(cmd.Process.Pid, func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}), nil
}

func startBuiltin(flags ...string) func(context.Context, *bed) (stopper, error) {
	return func(_ context.Context, b *bed) (stopper, error) {
		args := append(cluster.ControllerManagerArgs(b.cluster.Kubeconfig(), "job-controller"), flags...)
		process, err := b.cluster.StartProgram("job-controller", cluster.ControllerManager, args...)
		if err != nil {
			return nil, err
		}
		return measuring(process.PID(), process.Kill), nil
	}
}

// measuring reads /proc, because the peak memory in a child's rusage starts from its parent's.
// Where there is no /proc, it reports nothing.
func measuring(pid int, kill func()) stopper {
	return func() (time.Duration, int64) {
		defer kill()
		process, err := procfs.NewProc(pid)
		if err != nil {
			return 0, 0
		}
		stat, _ := process.Stat()
		status, _ := process.NewStatus()
		return time.Duration(stat.CPUTime() * float64(time.Second)), int64(status.VmHWM)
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
					ManagedBy: managedBy, Completions: new(int32(s.completions)), Parallelism: new(int32(s.parallelism)),
					Template: corev1.PodTemplateSpec{Spec: podSpec},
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
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("pod-", i), Finalizers: []string{"muster.dev/bench"}}, Spec: podSpec}
		ended := b.expect(pod)
		group.Go(func() error {
			if err := limited(func() (*corev1.Pod, error) { return pods.Create(ctx, pod, metav1.CreateOptions{}) }); err != nil {
				return err
			}
			if err := awaitAll(ctx, ended); err != nil {
				return err
			}
			return limited(func() (*corev1.Pod, error) {
				return pods.Patch(ctx, pod.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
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
