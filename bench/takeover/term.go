package main

import (
	"context"
	"fmt"
	"os"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/bench/rig"
	"muster.dev/muster/internal/local/cluster"
)

// laterJobs make enough garbage for the heap to reach the size that it has on a busy cluster.
const laterJobs = 10

// term is what one replica took as the leader.
type term struct {
	build rig.Binaries
	// first is the time from winning the lease to the first admission, which cpu and serverCPU cover too.
	first, cpu, serverCPU time.Duration
	// later is the median time from the submission of a later job to its admission.
	later time.Duration
	// These are resident bytes.
	standby, peak, settled int64
}

// takeTurns has a replica of each build in turn stand by, and take over from a leader that is killed.
func (b *bed) takeTurns(ctx context.Context, builds []rig.Binaries) (terms []term, err error) {
	leader, err := builds[0].StartController(ctx, b.cluster.Kubeconfig())
	if err != nil {
		return nil, err
	}
	defer func() { leader.Kill() }()
	if err := b.warmUp(ctx); err != nil {
		return nil, err
	}
	for _, build := range builds {
		standby, err := build.StartController(ctx, b.cluster.Kubeconfig())
		if err != nil {
			return nil, err
		}
		predecessor := leader
		leader = standby
		t, err := b.measureTerm(ctx, predecessor, standby)
		if err != nil {
			predecessor.Kill()
			return nil, err
		}
		t.build = build
		terms = append(terms, t)
	}
	return terms, nil
}

// warmUp lets the API server fill its caches, and the first leader queue the backlog.
func (b *bed) warmUp(ctx context.Context) error {
	if _, err := b.runProbe(ctx); err != nil {
		return err
	}
	writes, err := b.writesOnceQuiet(ctx)
	if err != nil {
		return err
	}
	// The server has counted since its restart. Of a running job whose copy is right, no object needs to be replaced.
	if writes["DELETE pods"] > 0 || writes["DELETE gangs"] > 0 {
		return fmt.Errorf("the controller does not take the copied jobs as its own: %s", rig.List(writes))
	}
	return nil
}

func (b *bed) measureTerm(ctx context.Context, predecessor, replica rig.Process) (t term, err error) {
	before, err := b.writesOnceQuiet(ctx)
	if err != nil {
		return t, err
	}
	t.standby = rig.Resident(replica.PID)
	predecessor.Kill()
	if err := b.timeFirstAdmission(ctx, replica, &t); err != nil {
		return t, err
	}
	var times []time.Duration
	for range laterJobs {
		took, err := b.runProbe(ctx)
		if err != nil {
			return t, err
		}
		times = append(times, took)
	}
	t.later = rig.Median(times)
	after, err := b.writesOnceQuiet(ctx)
	t.settled = rig.Resident(replica.PID)
	_, t.peak = rig.Usage(replica.PID)
	fmt.Fprintf(os.Stderr, "%v to the first admission, with %v of CPU; a peak of %d MiB; %s\n",
		t.first.Round(time.Millisecond), t.cpu, t.peak>>20, rig.List(rig.Since(after, before)))
	return t, err
}

// timeFirstAdmission submits its job while the dead leader's lease runs out.
func (b *bed) timeFirstAdmission(ctx context.Context, replica rig.Process, t *term) error {
	const server = string(cluster.APIServer)
	pids := map[string]int{"replica": replica.PID, server: b.cluster.PIDs()[server]}
	cpuBefore := rig.CPUSoFar(pids)
	job, err := b.admitProbe(ctx)
	if err != nil {
		return err
	}
	admittedAt := time.Now()
	cpu := rig.Since(rig.CPUSoFar(pids), cpuBefore)
	leases := b.client.CoordinationV1().Leases(metav1.NamespaceDefault)
	lease, err := leases.Get(ctx, "muster-controller", metav1.GetOptions{})
	if err != nil {
		return err
	}
	t.first = admittedAt.Sub(lease.Spec.AcquireTime.Time)
	t.cpu = cpu["replica"]
	t.serverCPU = cpu[server]
	return b.runPodsOf(ctx, job)
}

// runProbe returns the time from a job's submission to its admission, once its pods run.
func (b *bed) runProbe(ctx context.Context) (time.Duration, error) {
	start := time.Now()
	job, err := b.admitProbe(ctx)
	if err != nil {
		return 0, err
	}
	took := time.Since(start)
	return took, b.runPodsOf(ctx, job)
}
