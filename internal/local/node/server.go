package node

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	_ "k8s.io/kubernetes/pkg/apis/core/install" // For the conversion of a log request's parameters.
	utilexec "k8s.io/utils/exec"

	"muster.dev/muster/internal/podlog"
)

// listenerFD is where the node finds the socket that its parent has opened.
const listenerFD = 3

// serve answers the requests for logs and exec that the API server passes on.
// A client must present the node's own certificate, whose key only the API server shares.
func (a *agent) serve() error {
	certificate, err := tls.LoadX509KeyPair(a.config.CertFile, a.config.KeyFile)
	if err != nil {
		return err
	}
	inherited := os.NewFile(listenerFD, "listener")
	listener, err := net.FileListener(inherited)
	// Pods would inherit it too.
	err = errors.Join(err, inherited.Close())
	if err != nil {
		return err
	}
	clients := x509.NewCertPool()
	routes := http.NewServeMux()
	clients.AddCert(certificate.Leaf)
	routes.HandleFunc("/containerLogs/{namespace}/{pod}/{container}", a.onContainer(a.serveLogs))
	routes.HandleFunc("/exec/{namespace}/{pod}/{container}", a.onContainer(serveExec))
	server := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute, TLSConfig: &tls.Config{
		Certificates: []tls.Certificate{certificate}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients,
	}}
	go func() { klog.ErrorS(server.ServeTLS(listener, "", ""), "Serving logs and exec has stopped") }()
	return nil
}

func (a *agent) onContainer(
	handle func(http.ResponseWriter, *http.Request, *podWorker, string) error,
) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for _, worker := range a.allWorkers() {
			if pod := worker.current(); pod.Namespace == r.PathValue("namespace") && pod.Name == r.PathValue("pod") {
				if err := handle(w, r, worker, r.PathValue("container")); err != nil {
					http.Error(w, err.Error(), http.StatusBadRequest)
				}
				return
			}
		}
		http.Error(w, "the node has not started the pod", http.StatusNotFound)
	}
}

func (a *agent) serveLogs(w http.ResponseWriter, r *http.Request, worker *podWorker, container string) error {
	var options corev1.PodLogOptions
	err := legacyscheme.ParameterCodec.DecodeParameters(r.URL.Query(), corev1.SchemeGroupVersion, &options)
	if err != nil {
		return err
	}
	worker.mu.Lock()
	pod := worker.pod.UID
	status := worker.state.containers[container]
	worker.mu.Unlock()
	back := 0
	if options.Previous && status.State.Waiting == nil {
		back = 1
	}
	run := a.logs.find(pod, container, back)
	switch {
	case options.Previous && status.LastTerminationState.Terminated == nil:
		return fmt.Errorf("container %s has not been restarted", container)
	case podlog.NeverRan(status) && status.State.Waiting != nil:
		return fmt.Errorf("container %s is waiting to start: %s", container, status.State.Waiting.Reason)
	case podlog.NeverRan(status):
		return fmt.Errorf("container %s never started", container)
	case run != nil:
		// Once lines have gone out, an error can only end them.
		_ = run.copyTo(r.Context(), w, w.(http.Flusher).Flush, options)
	}
	return nil
}

func serveExec(w http.ResponseWriter, r *http.Request, worker *podWorker, container string) error {
	options, err := remotecommand.NewOptions(r)
	if err != nil {
		return err
	}
	worker.mu.Lock()
	running := worker.running[container]
	worker.mu.Unlock()
	if running == nil {
		return fmt.Errorf("container %s is not running, or is simulated", container)
	}
	const idleTimeout, setupTimeout = 4 * time.Hour, 30 * time.Second
	argv := r.URL.Query()[corev1.ExecCommandParam]
	exec := executor{realContainer: running}
	protocols := remotecommand.SupportedStreamingProtocols
	remotecommand.ServeExec(w, r, exec, "", "", container, argv, options, idleTimeout, setupTimeout, protocols)
	return nil
}

type executor struct{ realContainer }

func (e executor) ExecInContainer(
	ctx context.Context,
	_, _, _ string,
	argv []string,
	in io.Reader,
	out, errOut io.WriteCloser,
	tty bool,
	resize <-chan remotecommand.TerminalSize,
	_ time.Duration,
) error {
	code, err := e.exec(ctx, argv, streams{in: in, out: out, err: errOut, terminal: tty, resize: resize})
	if err == nil && code != 0 {
		return utilexec.CodeExitError{Err: fmt.Errorf("exit code %d", code), Code: int(code)}
	}
	return err
}
