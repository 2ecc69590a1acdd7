// Package controlplane runs the stock components of a control plane, one per process.
// It is by far the largest part of the build, so only cmd/muster and test/e2e import it.
package controlplane

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"

	"github.com/spf13/pflag"
	"go.etcd.io/etcd/server/v3/embed"
	"k8s.io/client-go/rest"
	apiserver "k8s.io/kubernetes/cmd/kube-apiserver/app"
	apiserveroptions "k8s.io/kubernetes/cmd/kube-apiserver/app/options"
	controllermanager "k8s.io/kubernetes/cmd/kube-controller-manager/app"
	scheduler "k8s.io/kubernetes/cmd/kube-scheduler/app"

	"muster.dev/muster/internal/local/cluster"
)

// Programs returns the stock components.
func Programs() cluster.Programs {
	stampVersion()
	return cluster.Programs{
		cluster.Etcd:      runEtcd,
		cluster.APIServer: runAPIServer,
		cluster.JobSet:    runJobSet,
		cluster.Scheduler: func(ctx context.Context, args []string) error {
			return cluster.RunCommand(ctx, scheduler.NewSchedulerCommand(), args)
		},
		cluster.ControllerManager: func(ctx context.Context, args []string) error {
			return cluster.RunCommand(ctx, controllermanager.NewControllerManagerCommand(), args)
		},
	}
}

func runEtcd(_ context.Context, args []string) error {
	config := embed.NewConfig()
	flags := pflag.NewFlagSet("etcd", pflag.ContinueOnError)
	socket := flags.String("socket", "", "")
	flags.StringVar(&config.Dir, "data-dir", "", "")
	flags.BoolVar(&config.UnsafeNoFsync, "unsafe-no-fsync", false, "")
	if err := flags.Parse(args); err != nil {
		return err
	}
	config.ListenClientUrls = []url.URL{{Scheme: "unix", Host: *socket}}
	config.AdvertiseClientUrls = config.ListenClientUrls
	// A lone member has no peers to hear from, and no reason to wait before it elects itself.
	config.ListenPeerUrls = nil
	config.TickMs = 10
	config.ElectionMs = 50
	config.LogLevel = "warn"
	server, err := embed.StartEtcd(config)
	if err != nil {
		return err
	}
	<-server.Server.ReadyNotify()
	cluster.SignalReady()
	return <-server.Err()
}

// Without these gates, the API server drops a Job's spec.scheduling in silence.
const jobSchedulingGates = "--feature-gates=GenericWorkload=true,WorkloadWithJob=true"

// runAPIServer serves on a socket that the parent opened, so no other process can take the port first.
func runAPIServer(ctx context.Context, args []string) error {
	options := apiserveroptions.NewServerRunOptions()
	flags := pflag.NewFlagSet("kube-apiserver", pflag.ContinueOnError)
	for _, set := range options.Flags().FlagSets {
		flags.AddFlagSet(set)
	}
	if err := flags.Parse(append([]string{jobSchedulingGates}, args...)); err != nil {
		return err
	}
	if err := options.GenericServerRunOptions.ComponentGlobalsRegistry.Set(); err != nil {
		return err
	}
	listener, err := net.FileListener(os.NewFile(cluster.InheritedFD, "listener"))
	if err != nil {
		return err
	}
	options.SecureServing.Listener = listener
	options.SecureServing.BindPort = listener.Addr().(*net.TCPAddr).Port
	rest.SetDefaultWarningHandler(rest.NoWarnings{})
	completed, err := options.Complete(ctx)
	if err != nil {
		return err
	}
	if errs := completed.Validate(); len(errs) > 0 {
		return fmt.Errorf("invalid options: %v", errs)
	}
	return apiserver.Run(ctx, completed)
}
