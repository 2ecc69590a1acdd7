// Package cluster starts and stops a Kubernetes cluster on this machine, as child
// processes of the muster binary. It links none of the control plane itself.
package cluster

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// Options configure a cluster.
type Options struct {
	// Executable is the absolute path of the muster binary.
	Executable string
	// Dir keeps the cluster's state. If empty, a temporary folder is used and removed.
	Dir string
	// Logs, if set, gets a copy of the components' logs.
	Logs io.Writer
	// Replicas adds the stock controllers that give Deployments, ReplicaSets and StatefulSets their pods.
	Replicas bool
	// APIServerArgs are added to its own.
	APIServerArgs []string
	// Aliases are addresses that are forwarded to loopback, and that the cluster's certificate must therefore name.
	Aliases []net.IP
	// ControllerFiles are the files that Muster's controller reads, each under the name of the flag for it.
	ControllerFiles map[string][]byte
	// MetricsAddress, if set, is where Muster's controller serves its metrics.
	MetricsAddress string
	// MaxBackOff, if set, limits how long Muster's controller and the nodes wait before they retry what has failed.
	MaxBackOff time.Duration
}

// Cluster is a running API server, and whatever has been started on it.
type Cluster struct {
	// Config has an administrator's rights.
	Config *rest.Config

	options   Options
	folder    *folder
	socket    *os.File
	address   netip.AddrPort
	client    kubernetes.Interface
	apiServer *Process
	// alive ends, with the cause, when a component dies.
	alive context.Context
	fail  context.CancelCauseFunc

	mu        sync.Mutex
	processes []*Process
	stopNodes func()
}

// Start returns when etcd and the API server are ready.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	folder, err := openFolder(options.Dir)
	if err != nil {
		return nil, err
	}
	c := &Cluster{options: options, folder: folder, stopNodes: func() {}}
	c.alive, c.fail = context.WithCancelCause(context.Background())
	ctx, cancel := c.WhileRunning(ctx)
	defer cancel()
	err = c.listen()
	if err == nil {
		err = c.startEtcd(ctx)
	}
	if err == nil {
		err = c.startAPIServer(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

// Kubeconfig returns the path of the administrator's kubeconfig.
func (c *Cluster) Kubeconfig() string { return c.folder.path(kubeconfigFile) }

// Path returns the path of a file in the cluster's folder.
func (c *Cluster) Path(name string) string { return c.folder.path(name) }

// WhileRunning returns a context that also ends, with the cause, if a component dies.
func (c *Cluster) WhileRunning(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	stop := context.AfterFunc(c.alive, func() { cancel(context.Cause(c.alive)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// Fail ends the contexts of WhileRunning, as the death of a component does.
func (c *Cluster) Fail(cause error) { c.fail(cause) }

// PrepareNamespace makes the default service account without waiting for its controller.
// Until it exists, the API server refuses every pod in the namespace.
func (c *Cluster) PrepareNamespace(ctx context.Context, namespace string) error {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	return await(ctx, "the namespace "+namespace, func(ctx context.Context) error {
		_, err := c.client.CoreV1().ServiceAccounts(namespace).Create(ctx, account, metav1.CreateOptions{})
		return unless(apierrors.IsAlreadyExists, err)
	})
}

// Stop ends all components and removes a temporary folder.
func (c *Cluster) Stop() error {
	c.stopNodes()
	c.mu.Lock()
	processes := slices.Clone(c.processes)
	c.mu.Unlock()
	// All state is in etcd, which has synced it to disk if the folder is to be kept.
	for _, p := range processes {
		p.stopping.Store(true)
	}
	for _, p := range slices.Backward(processes) {
		p.Kill()
	}
	if c.socket != nil {
		_ = c.socket.Close()
	}
	return c.folder.close()
}
