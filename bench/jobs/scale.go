package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"muster.dev/muster/bench/rig"
	"muster.dev/muster/internal/kinds/batchjob"
)

const restTime = time.Minute

// measureScale runs one Indexed Job. It gives the controller's CPU for each tenth, and then its writes at rest.
func measureScale(ctx context.Context, b *bed, completions int) error {
	if err := b.cluster.PrepareNamespace(ctx, metav1.NamespaceDefault); err != nil {
		return err
	}
	controller, err := b.binaries.StartController(ctx, b.cluster.Kubeconfig())
	if err != nil {
		return err
	}
	defer controller.Kill()
	if _, _, err := b.time(ctx, today, warmUp); err != nil {
		return err
	}
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: "large"},
		Spec: batchv1.JobSpec{
			ManagedBy:      new(batchjob.ManagedBy),
			CompletionMode: new(batchv1.IndexedCompletion),
			Completions:    new(int32(completions)),
			Parallelism:    new(int32(1000)),
			Template:       corev1.PodTemplateSpec{Spec: podSpec},
		},
	}
	start := time.Now()
	if _, err := b.client.BatchV1().Jobs(metav1.NamespaceDefault).Create(ctx, job, metav1.CreateOptions{}); err != nil {
		return err
	}
	var tenths []time.Duration
	before, _ := rig.Usage(controller.PID)
	for tenth := 1; tenth <= 10; tenth++ {
		job, err = awaitSuccesses(ctx, b, job.Name, int32(tenth*completions/10))
		if err != nil {
			return err
		}
		cpu, _ := rig.Usage(controller.PID)
		tenths = append(tenths, cpu-before)
		before = cpu
	}
	_, peak := rig.Usage(controller.PID)
	status := job.Status
	made := int(b.made.Load()) - warmUp.pods()
	fmt.Printf("%d succeeded (%s) and %d failed in %.0f s, of %d pods made. Peak memory %d MiB.\n",
		status.Succeeded, status.CompletedIndexes, status.Failed, time.Since(start).Seconds(), made, peak>>20)
	growth := tenths[9].Seconds() / tenths[0].Seconds()
	fmt.Printf("CPU of each tenth: %v. The last is %.2f times the first.\n", tenths, growth)
	return measureRest(ctx, b, controller)
}

// awaitSuccesses also waits for the Job's end, if those are all that it needs.
func awaitSuccesses(ctx context.Context, b *bed, name string, count int32) (job *batchv1.Job, err error) {
	err = wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		job, err = b.client.BatchV1().Jobs(metav1.NamespaceDefault).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		if count == *job.Spec.Completions {
			return job.Status.CompletionTime != nil, nil
		}
		return job.Status.Succeeded >= count, nil
	})
	return job, err
}

// measureRest restarts the controller, since a start decides about everything, as the resync does.
func measureRest(ctx context.Context, b *bed, controller rig.Process) error {
	before, err := b.settledWrites(ctx)
	if err != nil {
		return err
	}
	controller.Kill()
	controller, err = b.binaries.StartController(ctx, b.cluster.Kubeconfig())
	if err != nil {
		return err
	}
	defer controller.Kill()
	select {
	case <-ctx.Done():
	case <-time.After(restTime):
	}
	after, err := rig.WritesSoFar(ctx, b.client)
	added := rig.List(rig.Since(after, before))
	fmt.Printf("All writes to the server in %s at rest, over a restart of the controller: %s.\n", restTime, added)
	return errors.Join(err, ctx.Err())
}
