// Package controller runs the kinds on the engine against a real API server.
package controller

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/kinds"
)

// Options configure a controller.
type Options struct {
	LeaderElect    bool
	LeaseNamespace string
	// The addresses are "0" for off.
	MetricsAddress, HealthAddress, ProfileAddress string
	// Kinds is empty for all that no other controller may be running.
	Kinds    kinds.Names
	Defaults kinds.Defaults
	// MaxBackOff is zero for the back-off of Kubernetes' own Job controller.
	MaxBackOff time.Duration
}

// Run runs the controller until ctx ends.
func Run(ctx context.Context, config *rest.Config, options Options, log logr.Logger) error {
	addRuntimeMetrics()
	// With a small heap, collections come so often that they are a fifth of the work. These pages are
	// never touched, so they cost only the garbage that they let gather. A higher GOGC would scale with the cluster.
	ballast := make([]byte, 16<<20)
	defer runtime.KeepAlive(ballast)
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.UserAgent = engine.FieldManager
	mgr, err := manager.New(config, manager.Options{
		Scheme:                 kinds.All.Scheme(),
		Logger:                 log,
		Metrics:                server.Options{BindAddress: options.MetricsAddress},
		PprofBindAddress:       options.ProfileAddress,
		HealthProbeBindAddress: options.HealthAddress,
	})
	if err != nil {
		return fmt.Errorf("set up the controller: %w", err)
	}
	// A standby replica is ready too, or a rolling update could never finish.
	if err := mgr.AddReadyzCheck("ping", healthz.Ping); err != nil {
		return err
	}
	if err := mgr.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return err
	}
	if err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		if options.LeaderElect {
			return lead(ctx, config, options, log)
		}
		return runKinds(ctx, config, options, log)
	})); err != nil {
		return err
	}
	return mgr.Start(ctx)
}
