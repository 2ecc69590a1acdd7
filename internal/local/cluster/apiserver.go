package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/keyutil"

	"muster.dev/muster/internal/access"
	"muster.dev/muster/internal/local/profile"
)

// Paths are relative to the cluster's folder, where every component runs. That also
// keeps the socket's path under the length limit of the operating system.
const (
	etcdSocket        = "etcd.sock:0"
	certFile          = "serving.crt"
	keyFile           = "serving.key"
	tokenFile         = "tokens.csv"
	serviceAccountKey = "service-account.key"
	kubeconfigFile    = "kubeconfig"
)

// firstWrite is closed when a process first writes to it.
type firstWrite struct {
	once sync.Once
	done chan struct{}
}

func (w *firstWrite) Write(data []byte) (int, error) {
	w.once.Do(func() { close(w.done) })
	return len(data), nil
}

func (c *Cluster) startEtcd(ctx context.Context) error {
	ready := &firstWrite{done: make(chan struct{})}
	temporary := c.folder.temporary != nil
	args := []string{"--data-dir=etcd", "--socket=" + etcdSocket, fmt.Sprint("--unsafe-no-fsync=", temporary)}
	if _, err := c.start(launch{name: string(Etcd), program: Etcd, args: args, stdout: ready}); err != nil {
		return err
	}
	select {
	case <-ready.done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// EtcdEndpoint returns the address for a client of etcd.
func (c *Cluster) EtcdEndpoint() string { return "unix://" + c.folder.path(etcdSocket) }

// listenOnLoopback opens a port for a child, so that no other process can take it first.
func listenOnLoopback() (*os.File, *net.TCPAddr, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = listener.Close() }()
	socket, err := listener.File()
	return socket, listener.Addr().(*net.TCPAddr), err
}

// listen opens the API server's port and writes the credentials that go with it.
func (c *Cluster) listen() error {
	socket, address, err := listenOnLoopback()
	c.socket = socket
	if err != nil {
		return err
	}
	c.address = netip.AddrPortFrom(address.AddrPort().Addr().Unmap(), address.AddrPort().Port())
	aliases := append([]net.IP{profile.APIService.Addr().AsSlice()}, c.options.Aliases...)
	credentials, err := access.New(profile.APINames, aliases)
	if err != nil {
		return err
	}
	c.Config = credentials.Config(address)
	c.client, err = kubernetes.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	// This key outlives a restart, because stored objects may hold tokens that it signed.
	_, _, err = keyutil.LoadOrGenerateKeyFile(c.folder.path(serviceAccountKey))
	return errors.Join(err,
		os.WriteFile(c.folder.path(certFile), credentials.CertPEM, 0o600),
		os.WriteFile(c.folder.path(keyFile), credentials.KeyPEM, 0o600),
		os.WriteFile(c.folder.path(tokenFile), []byte(credentials.Token+",admin,admin,system:masters\n"), 0o600),
		access.WriteKubeconfig(c.Config, c.Kubeconfig()))
}

var apiServerArgs = []string{
	"--etcd-servers=unix://" + etcdSocket,
	"--tls-cert-file=" + certFile,
	"--tls-private-key-file=" + keyFile,
	"--token-auth-file=" + tokenFile,
	"--anonymous-auth=false",
	"--authorization-mode=RBAC",
	"--service-account-issuer=https://kubernetes.default.svc",
	"--service-account-key-file=" + serviceAccountKey,
	"--service-account-signing-key-file=" + serviceAccountKey,
	"--service-cluster-ip-range=" + profile.ServiceRange.String(),
	"--bind-address=127.0.0.1",
	"--advertise-address=127.0.0.1",
	// A loopback address is no valid endpoint.
	"--endpoint-reconciler-type=none",
	"--allow-privileged",
	"--kubelet-client-certificate=" + certFile,
	"--kubelet-client-key=" + keyFile,
	"--kubelet-certificate-authority=" + certFile,
	"--kubelet-preferred-address-types=InternalIP",
}

func (c *Cluster) startAPIServer(ctx context.Context) error {
	process, err := c.start(launch{
		name:    string(APIServer),
		program: APIServer,
		args:    slices.Concat(apiServerArgs, c.options.APIServerArgs),
		inherit: []*os.File{c.socket},
	})
	c.apiServer = process
	if err != nil {
		return err
	}
	return await(ctx, "the API server", func(ctx context.Context) error {
		return c.client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

// RestartAPIServer kills the API server, calls meanwhile, and starts it again on the same port.
func (c *Cluster) RestartAPIServer(ctx context.Context, meanwhile func()) error {
	c.apiServer.Kill()
	meanwhile()
	return c.startAPIServer(ctx)
}

// await repeats check until it passes.
func await(ctx context.Context, what string, check func(context.Context) error) error {
	const patience = 2 * time.Minute
	var last error
	passes := func(ctx context.Context) (bool, error) {
		last = check(ctx)
		return last == nil, nil
	}
	err := wait.PollUntilContextTimeout(ctx, 25*time.Millisecond, patience, true, passes)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return fmt.Errorf("%s was not ready after %s: %w", what, patience, last)
	}
}
