// Package node stands in for the kubelets of a local cluster. One process serves all
// nodes, and runs their containers as processes or only pretends to.
package node

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/netip"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"

	"muster.dev/muster/internal/local/profile"
)

const (
	loopback     = "127.0.0.1"
	fieldManager = "muster-node"
)

// Config is what the node process is told.
type Config struct {
	profile.Options
	Kubeconfig string
	// APIServer is where that listens on this machine.
	APIServer netip.AddrPort
	// Dir is the cluster's folder.
	Dir string
	// Names are those of the nodes.
	Names []string
	// Spares are the nodes that an autoscaler may add. Without any, there is no autoscaler.
	Spares []Shape
	// The node serves with this certificate, and only to clients that have it too.
	CertFile, KeyFile string
	// KeepLogs keeps pods' output for kubectl.
	KeepLogs bool
	// KeepResults keeps the data of claims where package results finds it, even once they are deleted.
	KeepResults bool
	// MaxBackOff, if set, limits the wait before a container is restarted.
	MaxBackOff time.Duration
	// Pull gets images for the node, in its parent process. It must be set if Images is.
	Pull profile.PullFunc `json:"-"`
}

func (c Config) path(parts ...string) string { return filepath.Join(c.Dir, filepath.Join(parts...)) }

// Save writes the file that Main reads.
func (c Config) Save(path string) error {
	data, err := json.Marshal(c)
	return errors.Join(err, os.WriteFile(path, data, 0o600))
}

type agent struct {
	config   Config
	client   kubernetes.Interface
	nodes    corelisters.NodeLister
	services *serviceList
	events   record.EventRecorder
	// scaling sends the events of the autoscaler.
	scaling record.EventRecorder
	logs    *logStore
	runtime containerRuntime

	mu      sync.Mutex
	workers map[types.UID]*podWorker
	closed  bool
	running sync.WaitGroup
}

// Main runs the nodes that the configuration file args[0] describes, and writes their
// pods' output to standard output. SIGTERM stops the pods gracefully; the end of ctx kills them.
func Main(ctx context.Context, args []string) error {
	// The death of the parent must reach us as the end of ctx, not as a fatal signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	serving, stop := signal.NotifyContext(ctx, syscall.SIGTERM)
	defer stop()
	a, err := newAgent(args[0])
	if err != nil {
		return err
	}
	defer a.runtime.close()
	if err := a.logs.restore(serving, a.client); err != nil {
		klog.ErrorS(err, "Reading the output of earlier pods failed")
	}
	if err := a.watch(serving); err != nil {
		return err
	}
	if err := a.serve(); err != nil {
		return err
	}
	go a.heartbeat(serving)
	go a.renewTokens(serving)
	if len(a.config.Spares) > 0 {
		go a.autoscale(serving)
	}
	if err := a.servePods(serving); err != nil {
		return err
	}
	a.shutDown(ctx)
	return nil
}

func newAgent(configPath string) (*agent, error) {
	a := &agent{services: &serviceList{}, workers: map[types.UID]*podWorker{}}
	data, err := os.ReadFile(configPath)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &a.config); err != nil {
		return nil, err
	}
	config, err := clientcmd.BuildConfigFromFlags("", a.config.Kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	config.UserAgent = fieldManager
	config.ContentType = runtime.ContentTypeProtobuf
	a.client, err = kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	broadcaster := record.NewBroadcaster()
	broadcaster.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: a.client.CoreV1().Events("")})
	a.events = broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: fieldManager})
	a.scaling = broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: autoscalerName})
	if a.config.Simulation != nil {
		a.runtime = newSimulator(*a.config.Simulation)
		return a, nil
	}
	if a.config.KeepLogs {
		a.logs = &logStore{dir: a.config.path("pods", logsDir), runs: map[types.UID]map[string][]*logRun{}}
	}
	a.runtime, err = newHostRuntime(a.config, a.client, a.services, a.logs)
	return a, err
}

// watch follows what pods rely on, until ctx ends.
func (a *agent) watch(ctx context.Context) error {
	factory := informers.NewSharedInformerFactory(a.client, 0)
	core := factory.Core().V1()
	a.nodes = core.Nodes().Lister()
	a.services.stored = core.Services().Lister()
	refresh := func(obj any) {
		for _, worker := range a.allWorkers() {
			if worker.current().Namespace == lastState(obj).(metav1.Object).GetNamespace() {
				worker.refresh()
			}
		}
	}
	onData := cache.ResourceEventHandlerFuncs{
		AddFunc:    refresh,
		UpdateFunc: func(_, obj any) { refresh(obj) },
		DeleteFunc: refresh,
	}
	claims := core.PersistentVolumeClaims().Informer()
	_, claimsErr := claims.AddEventHandler(a.provisioner(ctx, claims.GetStore()))
	_, configMapsErr := core.ConfigMaps().Informer().AddEventHandler(onData)
	_, secretsErr := core.Secrets().Informer().AddEventHandler(onData)
	factory.Start(ctx.Done())
	// A pod is admitted by its node, and gets variables from Services, so both must be known first.
	cache.WaitFor(ctx, "", core.Nodes().Informer().HasSyncedChecker(), core.Services().Informer().HasSyncedChecker())
	if host, is := a.runtime.(*hostRuntime); is && host.network != nil {
		a.serveNetwork(host.network)
	}
	return errors.Join(claimsErr, configMapsErr, secretsErr)
}

func (a *agent) allWorkers() []*podWorker {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Collect(maps.Values(a.workers))
}

func lastState(obj any) any {
	if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
		return tombstone.Obj
	}
	return obj
}

func (a *agent) servePods(ctx context.Context) error {
	onlyBound := func(options *metav1.ListOptions) { options.FieldSelector = "spec.nodeName!=" }
	pods := coreinformers.NewFilteredPodInformer(a.client, metav1.NamespaceAll, 0, cache.Indexers{}, onlyBound)
	_, err := pods.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(obj any) { a.observe(ctx, obj.(*corev1.Pod)) },
		UpdateFunc: func(old, obj any) {
			if old.(*corev1.Pod).UID != obj.(*corev1.Pod).UID {
				a.forget(old)
			}
			a.observe(ctx, obj.(*corev1.Pod))
		},
		DeleteFunc: a.forget,
	})
	if err == nil {
		pods.RunWithContext(ctx)
	}
	return err
}

func (a *agent) observe(ctx context.Context, pod *corev1.Pod) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if worker, known := a.workers[pod.UID]; known {
		worker.update(pod)
		return
	}
	if a.closed || !slices.Contains(a.config.Names, pod.Spec.NodeName) {
		return
	}
	worker := newPodWorker(pod, a.events, a.admissionError(pod.Spec.NodeName))
	worker.maxBackOff = a.config.MaxBackOff
	a.workers[pod.UID] = worker
	a.running.Go(func() { worker.run(a.runtime) })
	go worker.report(ctx, a.client)
}

// admissionError returns why a node refuses new pods, or "".
func (a *agent) admissionError(name string) string {
	node, err := a.nodes.Get(name)
	if err != nil {
		return ""
	}
	return node.Annotations[profile.AdmissionErrorAnnotation]
}

func (a *agent) forget(obj any) {
	a.mu.Lock()
	defer a.mu.Unlock()
	uid := lastState(obj).(*corev1.Pod).UID
	a.logs.forget(uid)
	if worker, known := a.workers[uid]; known {
		worker.abandon()
		delete(a.workers, uid)
	}
}

// shutDown gives the pods a short time to end, unless ctx is over.
func (a *agent) shutDown(ctx context.Context) {
	a.mu.Lock()
	a.closed = true
	for _, worker := range a.workers {
		worker.terminate(min(worker.gracePeriod(), shutdownGrace))
	}
	a.mu.Unlock()
	ended := make(chan struct{})
	go func() {
		a.running.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-ctx.Done():
	}
}
