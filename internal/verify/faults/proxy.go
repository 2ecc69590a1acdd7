package faults

import (
	"context"
	"crypto/subtle"
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"

	"muster.dev/muster/internal/access"
)

// Options configure a proxy.
type Options struct {
	Mix  Mix
	Seed uint64
	// Port is on loopback, and 0 picks a free one.
	Port int
	// OnFault is told of each fault as it fires.
	OnFault func(fault Name, request string)
	// OnCrash must kill the client. It is needed if the mix has crashes.
	OnCrash func()
	// OnCreate and OnDelete, if set, are told of each create and each delete of a pod that the server
	// accepted: which object it was, and when the client sent the request.
	OnCreate, OnDelete func(uid types.UID, sent time.Time)
}

// Proxy stands between one controller and an API server.
type Proxy struct {
	// Config reaches the proxy. Its credentials open nothing else.
	Config *rest.Config

	options  Options
	upstream *httputil.ReverseProxy
	server   *http.Server
	// calm is closed when faults stop.
	calm       chan struct{}
	lateWrites sync.WaitGroup

	mu     sync.Mutex
	random *rand.Rand
	// owed has, by path, the fault that the next list or watch must complete.
	owed map[string]Name
}

// Start serves until Stop. Requests go on with the credentials of upstream.
func Start(upstream *rest.Config, options Options) (*Proxy, error) {
	p := &Proxy{
		options: options,
		calm:    make(chan struct{}),
		random:  rand.New(rand.NewPCG(options.Seed, 0)),
		owed:    map[string]Name{},
	}
	quiet := log.New(io.Discard, "", 0)
	target, _, err := rest.DefaultServerUrlFor(upstream)
	if err != nil {
		return nil, err
	}
	p.upstream = &httputil.ReverseProxy{FlushInterval: -1, ErrorLog: quiet, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Header.Del("Authorization")
	}}
	p.upstream.Transport, err = rest.TransportFor(upstream)
	if err != nil {
		return nil, err
	}
	credentials, err := access.New(nil, nil)
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(credentials.CertPEM, credentials.KeyPEM)
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: options.Port})
	if err != nil {
		return nil, err
	}
	p.Config = credentials.Config(listener.Addr())
	p.server = &http.Server{
		Handler:   http.HandlerFunc(p.serve),
		ErrorLog:  quiet,
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}},
	}
	go func() { _ = p.server.ServeTLS(listener, "", "") }()
	return p, nil
}

// Calm stops all faults, and returns when every late write has landed.
func (p *Proxy) Calm() {
	p.mu.Lock()
	if !p.calmed() {
		close(p.calm)
	}
	p.mu.Unlock()
	p.lateWrites.Wait()
}

// Stop closes the proxy and its connections.
func (p *Proxy) Stop() {
	_ = p.server.Close()
	p.Calm()
}

func (p *Proxy) calmed() bool {
	select {
	case <-p.calm:
		return true
	default:
		return false
	}
}

// sleepUntil returns early once faults stop or ctx ends.
func (p *Proxy) sleepUntil(ctx context.Context, t time.Time) {
	select {
	case <-time.After(time.Until(t)):
	case <-p.calm:
	case <-ctx.Done():
	}
}

// call is a request, as an API server understands it.
type call struct {
	*request.RequestInfo
	http *http.Request
	// sent is when the request reached the proxy.
	sent time.Time
}

func (c call) String() string { return c.Verb + " " + c.Path }

var (
	requestInfos = request.RequestInfoFactory{
		APIPrefixes:          sets.NewString("api", "apis"),
		GrouplessAPIPrefixes: sets.NewString("api"),
	}
	// A lost lease only ends the controller, and events are best effort anyway.
	spared = []string{"leases", "events"}
)

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+p.Config.BearerToken)) != 1 {
		refuse(w, apierrors.NewUnauthorized("use the kubeconfig of this proxy"))
		return
	}
	info, err := requestInfos.NewRequestInfo(r)
	switch c := (call{RequestInfo: info, http: r, sent: time.Now()}); {
	case err != nil, !info.IsResourceRequest, slices.Contains(spared, info.Resource), info.Verb == "get":
		p.upstream.ServeHTTP(w, r)
	case info.Verb == "watch":
		p.serveWatch(w, c)
	case info.Verb == "list":
		p.serveList(w, c)
	default:
		p.serveWrite(w, c)
	}
}

// roll picks at most one of the faults, and reports it as fired.
func (p *Proxy) roll(c call, among ...Name) Name {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.calmed() {
		return ""
	}
	fault := p.options.Mix.Pick(p.random.Float64(), among...)
	if fault == LateWrite {
		// Under the lock, so that Calm cannot miss it.
		p.lateWrites.Add(1)
	}
	if fault != "" {
		p.options.OnFault(fault, c.String())
	}
	return fault
}

func statusOf(err *apierrors.StatusError) metav1.Status {
	status := err.Status()
	status.APIVersion = "v1"
	status.Kind = "Status"
	return status
}

func refuse(w http.ResponseWriter, err *apierrors.StatusError) {
	w.Header().Set("Content-Type", "application/json")
	if seconds, _ := apierrors.SuggestsClientDelay(err); seconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(seconds))
	}
	w.WriteHeader(int(err.Status().Code))
	_ = json.NewEncoder(w).Encode(statusOf(err))
}
