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
	controller, err := startMuster("--leader-elect=true")(ctx, b)
	if err != nil {
		return err
	}
	defer controller.kill()
	if _, _, err := b.time(ctx, allContenders[0], warmUp); err != nil {
		return err
	}
	jobs := b.client.BatchV1().Jobs(metav1.NamespaceDefault)
	start := time.Now()
	job, err := jobs.Create(ctx, &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "large"}, Spec: batchv1.JobSpec{
		ManagedBy: new(
			batchjob.ManagedBy,
		),
		CompletionMode: new(batchv1.IndexedCompletion),
		Completions:    new(int32(completions)),
		Parallelism:    new(int32(1000)),
		Template:       corev1.PodTemplateSpec{Spec: podSpec},
	}}, metav1.CreateOptions{})
	var tenths []time.Duration
	for before, _ := rig.Usage(controller.pid); err == nil && len(tenths) < 10; {
		err = wait.PollUntilContextCancel(
			ctx,
			200*time.Millisecond,
			true,
			func(ctx context.Context) (_ bool, err error) {
				job, err = jobs.Get(ctx, job.Name, metav1.GetOptions{})
				return int(job.Status.Succeeded) >= (len(tenths)+1)*completions/10 &&
					(len(tenths) < 9 || job.Status.CompletionTime != nil), err
			},
		)
		cpu, _ := rig.Usage(controller.pid)
		tenths = append(tenths, cpu-before)
		before = cpu
	}
	if err != nil {
		return err
	}
	_, peak := rig.Usage(controller.pid)
	fmt.Printf(
		"%d succeeded (%s) and %d failed in %.0f s, of %d pods made. Peak memory %d MiB.\n",
		job.Status.Succeeded,
		job.Status.CompletedIndexes,
		job.Status.Failed,
		time.Since(start).Seconds(),
		int(b.made.Load())-warmUp.pods(),
		peak>>20,
	)
	fmt.Printf(
		"CPU of each tenth: %v. The last is %.2f times the first.\n",
		tenths,
		tenths[9].Seconds()/tenths[0].Seconds(),
	)
	return measureRest(ctx, b, controller)
}

// measureRest restarts the controller, since a start decides about everything, as the resync does.
func measureRest(ctx context.Context, b *bed, controller process) error {
	before, err := b.settledWrites(ctx)
	if err != nil {
		return err
	}
	controller.kill()
	controller, err = startMuster("--leader-elect=true")(ctx, b)
	if err != nil {
		return err
	}
	defer controller.kill()
	select {
	case <-ctx.Done():
	case <-time.After(restTime):
	}
	after, err := rig.WritesSoFar(ctx, b.client)
	fmt.Printf(
		"All writes to the server in %s at rest, over a restart of the controller: %s.\n",
		restTime,
		rig.List(rig.Since(after, before)),
	)
	return errors.Join(err, ctx.Err())
}
