package controller

import (
	"context"
	"os"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/ptr"
)

const (
	leaseName     = "muster-controller"
	renewDeadline = 10 * time.Second
	retryPeriod   = 2 * time.Second
)

// lead runs the loop whenever this replica has the lease. After losing that, it campaigns again: an
// exit would leave it in the kubelet's back-off for minutes after an outage of the API server.
func lead(ctx context.Context, config *rest.Config, options Options, log logr.Logger) error {
	host, _ := os.Hostname()
	identity := host + "_" + string(uuid.NewUUID())
	for ctx.Err() == nil {
		if err := serveTerm(ctx, config, identity, options, log); err != nil {
			return err
		}
	}
	return nil
}

func serveTerm(ctx context.Context, config *rest.Config, identity string, options Options, log logr.Logger) error {
	election := rest.CopyConfig(config)
	leading := rest.CopyConfig(config)
	f := &leaseGuard{now: time.Now}
	election.Timeout = renewDeadline / 2
	election.Wrap(f.noteRenewals)
	leading.Wrap(f.protect)
	leases, err := coordination.NewForConfig(election)
	if err != nil {
		return err
	}
	won := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: options.LeaseNamespace, Name: leaseName},
			Client:    leases, LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
		},
		LeaseDuration: leaseDuration,
		RenewDeadline: renewDeadline,
		RetryPeriod:   retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) { won <- term },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return err
	}
	// The lease is given up only once the loop has stopped.
	campaign, resign := context.WithCancel(context.WithoutCancel(ctx))
	resigned := make(chan struct{})
	go func() {
		defer close(resigned)
		elector.Run(campaign)
	}()
	defer func() {
		resign()
		<-resigned
		if ctx.Err() != nil {
			release(context.WithoutCancel(ctx), leases.Leases(options.LeaseNamespace), identity)
		}
	}()
	select {
	case <-ctx.Done():
		return nil
	case term := <-won:
		defer log.Info("Stopped leading")
		term, cancel := context.WithCancel(term)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		return runKinds(term, leading, options, log)
	}
}

// release spares the next leader the wait. The elector's own goes by an old read of who holds the lease, and can wipe a
// successor's.
func release(ctx context.Context, leases coordination.LeaseInterface, identity string) {
	if lease, err := leases.Get(
		ctx,
		leaseName,
		metav1.GetOptions{},
	); err == nil &&
		ptr.Deref(lease.Spec.HolderIdentity, "") == identity {
		lease.Spec.HolderIdentity = new("")
		// If this fails, the lease runs out.
		_, _ = leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
}
