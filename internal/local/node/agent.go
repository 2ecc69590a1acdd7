// Package node stands in for the kubelets of a local cluster. One process serves all
// nodes, and runs their containers as processes or only pretends to.
package node

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"

	"muster.dev/muster/internal/podlog"
)

const (
	loopback     = "127.0.0.1"
	fieldManager = "muster-node"
)

// Config is what the node process is told.
type Config struct {
	Kubeconfig string
	// PodsDir holds the pods' scratch folders.
	PodsDir string
	Names   []string
	// Simulation, if set, replaces running containers.
	Simulation *Simulation
}

// Save writes the file that Main reads.
func (c Config) Save(path string) error {
	data, err := json.Marshal(c)
	return errors.Join(err, os.WriteFile(path, data, 0o600))
}

type agent struct {
	config  Config
	client  kubernetes.Interface
	nodes   corelisters.NodeLister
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
	factory := informers.NewSharedInformerFactory(a.client, 0)
	a.nodes = factory.Core().V1().Nodes().Lister()
	factory.Start(serving.Done())
	go a.heartbeat(serving)
	if err := a.servePods(serving); err != nil {
		return err
	}
	a.shutDown(ctx)
	return nil
}

func newAgent(configPath string) (*agent, error) {
	a := &agent{workers: map[types.UID]*podWorker{}}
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
	config.QPS, config.UserAgent, config.ContentType = -1, fieldManager, runtime.ContentTypeProtobuf
	if a.client, err = kubernetes.NewForConfig(config); err != nil {
		return nil, err
	}
	if a.config.Simulation != nil {
		a.runtime = newSimulator(*a.config.Simulation)
		return a, nil
	}
	a.runtime, err = newHostRuntime(a.config.PodsDir, a.client, podlog.Encoder(os.Stdout))
	return a, err
}

func (a *agent) servePods(ctx context.Context) error {
	pods := coreinformers.NewFilteredPodInformer(a.client, metav1.NamespaceAll, 0, cache.Indexers{}, func(options *metav1.ListOptions) {
		options.FieldSelector = "spec.nodeName!="
	})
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
	} else if !a.closed && slices.Contains(a.config.Names, pod.Spec.NodeName) {
		worker := newPodWorker(pod, a.runtime)
		a.workers[pod.UID] = worker
		a.running.Go(worker.run)
		go worker.report(ctx, a.client)
	}
}

func (a *agent) forget(obj any) {
	if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
		obj = tombstone.Obj
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	uid := obj.(*corev1.Pod).UID
	if worker, known := a.workers[uid]; known {
		worker.vanish()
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
