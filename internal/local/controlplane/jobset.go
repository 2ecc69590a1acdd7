package controlplane

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	"sigs.k8s.io/jobset/pkg/controllers"
	"sigs.k8s.io/jobset/pkg/webhooks"

	"muster.dev/muster/internal/local/cluster"
)

// runJobSet runs JobSet's controllers and webhooks. Its own main function cannot be imported.
func runJobSet(ctx context.Context, args []string) error {
	hooks := &inheritedServer{Server: webhook.NewServer(webhook.Options{WebhookMux: http.NewServeMux()})}
	flags := pflag.NewFlagSet("jobset", pflag.ContinueOnError)
	kubeconfig := flags.String("kubeconfig", "", "")
	flags.StringVar(&hooks.certFile, "tls-cert-file", "", "")
	flags.StringVar(&hooks.keyFile, "tls-private-key-file", "", "")
	if err := flags.Parse(args); err != nil {
		return err
	}
	config, err := clientcmd.BuildConfigFromFlags("", *kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	types := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(types), jobset.AddToScheme(types)); err != nil {
		return err
	}
	log.SetLogger(klog.Background())
	options := manager.Options{Scheme: types, WebhookServer: hooks, Metrics: metrics.Options{BindAddress: "0"}}
	m, err := manager.New(config, options)
	if err != nil {
		return err
	}
	events := m.GetEventRecorder("jobset")
	err = errors.Join(
		controllers.SetupJobSetIndexes(ctx, m.GetFieldIndexer()),
		controllers.SetupPodIndexes(ctx, m.GetFieldIndexer()),
		controllers.NewJobSetReconciler(m.GetClient(), types, events).SetupWithManager(m),
		controllers.NewPodReconciler(m.GetClient(), types, events).SetupWithManager(m),
		webhooks.Setup(m),
	)
	if err != nil {
		return err
	}
	return m.Start(ctx)
}

// inheritedServer serves webhooks on a socket that the parent opened, so no other process can take the port first.
type inheritedServer struct {
	webhook.Server
	certFile, keyFile string
}

// Start does not return before the process ends.
func (s *inheritedServer) Start(context.Context) error {
	listener, err := net.FileListener(os.NewFile(cluster.InheritedFD, "listener"))
	if err != nil {
		return err
	}
	server := &http.Server{Handler: s.WebhookMux(), ReadHeaderTimeout: time.Minute}
	return server.ServeTLS(listener, s.certFile, s.keyFile)
}
