package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"muster.dev/muster/internal/verify/faults"
)

// proxied is a namespace, seen directly and through a proxy.
type proxied struct {
	*faults.Proxy
	namespace       string
	client          kubernetes.Interface
	direct, through corev1client.PodInterface
	fired           sync.Map
}

func testProxy(t *testing.T, server apiServer) {
	count := 0
	with := func(mix string, test func(*testing.T, *proxied)) {
		t.Run(mix, func(t *testing.T) {
			count++
			p := &proxied{namespace: fmt.Sprint("proxy-", count)}
			check(t, server.createNamespace(t.Context(), p.namespace))
			p.Proxy = must(faults.Start(server.Config, faults.Options{
				Mix:     must(faults.Parse(mix, true))(t),
				OnCrash: func() { p.fired.Store("crashed", true) },
				OnFault: func(fault faults.Name, _ string) { p.fired.Store(string(fault), true) },
			}))(t)
			defer p.Stop()
			p.client = must(kubernetes.NewForConfig(p.Config))(t)
			p.direct = server.client.CoreV1().Pods(p.namespace)
			p.through = p.client.CoreV1().Pods(p.namespace)
			test(t, p)
		})
	}
	broken := func(err error) bool { return err != nil && apierrors.ReasonForError(err) == metav1.StatusReasonUnknown }
	with("conflict=1", writeFault(apierrors.IsConflict, false))
	with("server-error=1", writeFault(apierrors.IsInternalError, false))
	with("throttle=1", writeFault(func(err error) bool {
		_, has := apierrors.SuggestsClientDelay(err)
		return has && apierrors.IsTooManyRequests(err)
	}, false))
	with("lost-reply=1", writeFault(broken, true))
	with("late-write=1", writeFault(apierrors.IsTimeout, true))
	with("crash=1", func(t *testing.T, p *proxied) {
		writeFault(broken, true)(t, p)
		p.wantFired(t, "crashed")
	})
	with("lag:pods=10m", testLag)
	with("drop-watch=1", func(t *testing.T, p *proxied) { testBrokenWatch(t, p, watch.Added) })
	with("expire-watch=1", func(t *testing.T, p *proxied) { testBrokenWatch(t, p, watch.Error) })
	with("stale-list=1", testStaleList)
	with("lag=1ms", testStreamingList)
	t.Run("command", func(t *testing.T) { testProxyCommand(t, server) })
}

func (p *proxied) wantFired(t *testing.T, name string) {
	check(t, eventually(t.Context(), func() error {
		if _, fired := p.fired.Load(name); !fired {
			return errors.New(name + " has not fired")
		}
		return nil
	}))
}

func (p *proxied) create(t *testing.T, name string) *corev1.Pod {
	return must(p.direct.Create(t.Context(), plainPod(p.namespace, name), metav1.CreateOptions{}))(t)
}

func writeFault(expected func(error) bool, lands bool) func(*testing.T, *proxied) {
	return func(t *testing.T, p *proxied) {
		request := p.client.CoreV1().RESTClient().Post().Namespace(p.namespace).Resource("pods").MaxRetries(0)
		if err := request.Body(plainPod(p.namespace, "a")).Do(t.Context()).Error(); !expected(err) {
			t.Fatalf("the create got %v", err)
		}
		p.Calm()
		if _, err := p.direct.Get(t.Context(), "a", metav1.GetOptions{}); (err == nil) != lands {
			t.Fatalf("lands is %t, and a read got %v", lands, err)
		}
		must(p.through.Create(t.Context(), plainPod(p.namespace, "after-the-faults"), metav1.CreateOptions{}))(t)
	}
}

func testLag(t *testing.T, p *proxied) {
	p.create(t, "a")
	pods := must(p.through.Watch(t.Context(), metav1.ListOptions{}))(t)
	p.wantFired(t, "lag")
	<-must(p.client.CoreV1().ServiceAccounts(p.namespace).Watch(t.Context(), metav1.ListOptions{}))(t).ResultChan()
	select {
	case event := <-pods.ResultChan():
		t.Fatalf("the lagging watch has already sent %v", event)
	default:
	}
	p.Calm()
	if event := <-pods.ResultChan(); event.Type != watch.Added {
		t.Fatalf("the watch sent %v", event)
	}
}

func testBrokenWatch(t *testing.T, p *proxied, onResuming watch.EventType) {
	from := metav1.ListOptions{ResourceVersion: p.create(t, "a").ResourceVersion}
	p.create(t, "b")
	for range must(p.through.Watch(t.Context(), from))(t).ResultChan() { // Only a fault ends this loop.
	}
	p.Calm()
	event := <-must(p.through.Watch(t.Context(), from))(t).ResultChan()
	if event.Type != onResuming ||
		(event.Type == watch.Error && event.Object.(*metav1.Status).Code != http.StatusGone) {
		t.Fatalf("the resumed watch sent %v", event)
	}
}

func testStaleList(t *testing.T, p *proxied) {
	p.create(t, "a")
	for version, want := range map[string]int{"0": 0, "": 1} {
		pods := must(p.through.List(t.Context(), metav1.ListOptions{ResourceVersion: version}))(t).Items
		if len(pods) != want {
			t.Errorf("a list at %q has %d pods, want %d", version, len(pods), want)
		}
	}
}

func testStreamingList(t *testing.T, p *proxied) {
	p.create(t, "a")
	events := must(p.through.Watch(t.Context(), metav1.ListOptions{
		SendInitialEvents:    new(true),
		AllowWatchBookmarks:  true,
		ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan,
	}))(t).ResultChan()
	first := <-events
	second := <-events
	if first.Type != watch.Added || second.Type != watch.Bookmark ||
		second.Object.(*corev1.Pod).Annotations[metav1.InitialEventsAnnotationKey] != "true" {
		t.Fatalf("the list sent %v, then %v", first, second)
	}
}

func testProxyCommand(t *testing.T, server apiServer) {
	proxy := startMuster(t, "", "proxy", "--kubeconfig", server.Kubeconfig(), "--faults", "conflict=1")
	config := must(clientcmd.BuildConfigFromFlags("", proxy.awaitOutput(`export KUBECONFIG=(\S+)`)[0]))(t)
	create := func(config *rest.Config, token string) error {
		config = rest.CopyConfig(config)
		config.BearerToken = token
		pods := must(kubernetes.NewForConfig(config))(t).CoreV1().Pods("default")
		_, err := pods.Create(t.Context(), plainPod("default", "a"), metav1.CreateOptions{})
		return err
	}
	if err := create(config, config.BearerToken); !apierrors.IsConflict(err) {
		t.Errorf("a create got %v", err)
	}
	for _, err := range []error{
		create(config, server.Config.BearerToken),
		create(config, ""),
		create(server.Config, config.BearerToken),
	} {
		if !apierrors.IsUnauthorized(err) {
			t.Errorf("the wrong credentials got %v", err)
		}
	}
	proxy.interrupt(0)
	proxy.awaitOutput(`Faults fired: conflict \(1\)`)
}
