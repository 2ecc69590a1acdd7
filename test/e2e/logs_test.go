package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
)

// restartingKubelet is "restarting-kubelet FILE". It writes a kubeconfig through which logs come as they do from a
// kubelet that restarts twice: a stream ends early with no error, a request fails, and a second stream ends early.
func restartingKubelet(ts *testscript.TestScript, _ bool, args []string) {
	config, err := clientcmd.BuildConfigFromFlags("", ts.Getenv("KUBECONFIG"))
	ts.Check(err)
	server, err := url.Parse(config.Host)
	ts.Check(err)
	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.Transport, err = rest.TransportFor(config)
	ts.Check(err)
	var requests atomic.Int32
	proxy.ModifyResponse = func(response *http.Response) error {
		if !strings.HasSuffix(response.Request.URL.Path, "/log") {
			return nil
		}
		switch requests.Add(1) {
		case 1:
			cutAfter(response, 50)
		case 2:
			response.StatusCode = http.StatusInternalServerError
			cutAfter(response, 0)
		case 3:
			cutAfter(response, 148)
		}
		return nil
	}
	front := httptest.NewServer(proxy)
	ts.Defer(front.Close)
	ts.Check(clientcmd.WriteToFile(clientapi.Config{
		Clusters:       map[string]*clientapi.Cluster{"proxy": {Server: front.URL}},
		Contexts:       map[string]*clientapi.Context{"proxy": {Cluster: "proxy"}},
		CurrentContext: "proxy",
	}, ts.MkAbs(args[0])))
}

func cutAfter(response *http.Response, bytes int64) {
	response.Header.Del("Content-Length")
	response.ContentLength = -1
	response.Body = struct {
		io.Reader
		io.Closer
	}{Reader: io.LimitReader(response.Body, bytes), Closer: response.Body}
}
