package image

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/local/image/imagetest"
	"muster.dev/muster/internal/local/profile"
)

// version returns an image whose user tells it from others.
func version(t *testing.T, user string) v1.Image {
	return imagetest.Image(t, v1.Config{User: user}, imagetest.Layer(t, entries{file("version", user)}))
}

// indexOf returns an index with an image for each platform, whose user is that platform.
func indexOf(t *testing.T, platforms ...string) v1.ImageIndex {
	var builds []mutate.IndexAddendum
	for _, text := range platforms {
		platform := must(v1.ParsePlatform(text))(t)
		image := imagetest.ImageFor(t, platform.Architecture, v1.Config{User: text})
		builds = append(builds, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	return mutate.AppendManifests(empty.Index, builds...)
}

// onLayers intercepts only the downloads of an image's layers.
func onLayers(t *testing.T, image v1.Image, intercept imagetest.Interceptor) imagetest.Interceptor {
	isLayer := map[string]bool{}
	for _, layer := range must(image.Manifest())(t).Layers {
		isLayer[layer.Digest.String()] = true
	}
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodGet && isLayer[filepath.Base(r.URL.Path)] {
			intercept(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	}
}

// sendHalf leaves the answer unfinished.
func sendHalf(w http.ResponseWriter, r *http.Request, next http.Handler) {
	whole := httptest.NewRecorder()
	next.ServeHTTP(whole, r)
	w.Header().Set("Content-Length", fmt.Sprint(whole.Body.Len()))
	_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
	w.(http.Flusher).Flush()
}

func TestAnIndexGivesThisMachinesBuildByTagAndByDigest(t *testing.T) {
	t.Parallel()
	here := "linux/" + runtime.GOARCH
	index := indexOf(t, "linux/mips", "windows/"+runtime.GOARCH, here+"/v9", here, "unknown/unknown")
	registry := imagetest.NewRegistry(t)
	tagged := registry.Push("many:1", index)
	pinned := registry.Host + "/many@" + must(index.Digest())(t).String()
	for _, name := range []string{tagged, pinned} {
		if image := pull(t, newStore(t), name); image.User != here || image.ID != pinned {
			t.Errorf("%s gives %+v", name, image)
		}
	}
}

func TestAFailedPullNamesTheImageAndTheCause(t *testing.T) {
	t.Parallel()
	open := imagetest.NewRegistry(t)
	good := version(t, "good")
	open.Push("app:1", good)
	private := imagetest.NewRegistry(t)
	private.Push("app:1", good)
	private.RequirePassword("user", "password")
	gone := imagetest.NewRegistry(t)
	gone.Close()
	damaging := imagetest.NewRegistry(t)
	damaging.Push("app:1", good)
	damaging.Intercept(onLayers(t, good, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		whole := httptest.NewRecorder()
		next.ServeHTTP(whole, r)
		whole.Body.Bytes()[20]++
		_, _ = w.Write(whole.Body.Bytes())
	}))
	for name, cause := range map[string]string{
		open.Host + "/app:2":     "has no such tag",
		private.Host + "/app:1":  "gives no access",
		gone.Host + "/app:1":     "there is no connection to " + gone.Host,
		damaging.Host + "/app:1": "layer 1: error verifying sha256",
		open.Host + "/Capital":   "is not the name of an image",

		open.Push("index:1", indexOf(t, "linux/mips", "unknown/unknown")): "only for linux/mips.",
		open.Push("single:1", imagetest.ImageFor(t, "mips", v1.Config{})): "has no build for linux/" + runtime.GOARCH,
		open.Push("chart:1", mutate.ConfigMediaType(good, "text/plain")):  "is not a container image",
		open.Push("mislabelled:1", mislabelled(t)):                        "does not have the digest",
	} {
		store := newStore(t)
		_, err := store.Pull(t.Context(), profile.ImageRequest{Name: name})
		requireError(t, err, name, cause)
		requireEmpty(t, store)
	}
}

// wrongDiffID is a layer that claims another's content, and so would take its place in the cache.
type wrongDiffID struct{ v1.Layer }

func (wrongDiffID) DiffID() (v1.Hash, error) { return v1.NewHash("sha256:" + hashOf("other")) }

func mislabelled(t *testing.T) v1.Image {
	return imagetest.Image(t, v1.Config{}, wrongDiffID{Layer: imagetest.Layer(t, entries{file("a", "b")})})
}

func TestThePolicyDecidesWhetherTheRegistryIsAsked(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		tag       string
		policy    corev1.PullPolicy
		checkOnce bool
		want      string
	}{
		{tag: "1", want: "old"},
		{tag: "latest", want: "new"},
		{tag: "1", policy: corev1.PullAlways, want: "new"},
		{tag: "1", policy: corev1.PullAlways, checkOnce: true, want: "old"},
		{tag: "latest", policy: corev1.PullIfNotPresent, want: "old"},
		{tag: "latest", policy: corev1.PullNever, want: "old"},
	} {
		registry := imagetest.NewRegistry(t)
		store := newStore(t)
		store.options.CheckOnce = c.checkOnce
		name := registry.Push("app:"+c.tag, version(t, "old"))
		pull(t, store, name)
		registry.Push("app:"+c.tag, version(t, "new"))
		image := must(store.Pull(t.Context(), profile.ImageRequest{Name: name, Policy: c.policy}))(t)
		if image.User != c.want {
			t.Errorf("%+v: got the %s image", c, image.User)
		}
	}
}

func TestNeverPullsNothing(t *testing.T) {
	t.Parallel()
	name := imagetest.NewRegistry(t).Push("app:1", version(t, "a"))
	_, err := newStore(t).Pull(t.Context(), profile.ImageRequest{Name: name, Policy: corev1.PullNever})
	if failure, _ := errors.AsType[profile.ImageError](err); failure.Reason != profile.ReasonImageNeverPull {
		t.Errorf("the error is %#v", err)
	}
}

func TestACachedImageRunsOffline(t *testing.T) {
	t.Parallel()
	registry := imagetest.NewRegistry(t)
	name := registry.Push("app:latest", version(t, "cached"))
	first := newStore(t)
	pull(t, first, name)
	registry.Close()
	second := storeIn(t, first.options.Cache)
	if image := pull(t, second, name); image.User != "cached" || !strings.Contains(said(second), "Using the cached") {
		t.Errorf("got %+v, and heard %q", image, said(second))
	}
}

func TestCredentials(t *testing.T) {
	registry := imagetest.NewRegistry(t)
	name := registry.Push("app:1", version(t, "a"))
	registry.RequirePassword("user", "right")
	login := func(password string) string { return imagetest.DockerConfig(registry.Host, "user", password) }
	helpers := t.TempDir()
	const helper = "#!/bin/sh\necho '{\"Username\": \"user\", \"Secret\": \"right\"}'\n"
	check(t, os.WriteFile(filepath.Join(helpers, "docker-credential-test"), []byte(helper), 0o700))
	t.Setenv("PATH", helpers+":"+os.Getenv("PATH"))
	t.Setenv("DOCKER_CONFIG", helpers)
	configure := func(text string) { check(t, os.WriteFile(helpers+"/config.json", []byte(text), 0o600)) }
	for title, c := range map[string]struct {
		config  string
		secrets []string
		failure string
		absent  bool
	}{
		"docker login":        {config: login("right")},
		"a helper":            {config: `{"credsStore": "test"}`},
		"the second Secret":   {config: "{}", secrets: []string{login("wrong"), login("right")}},
		"a login, not Secret": {config: login("right"), secrets: []string{login("wrong")}},
		"a wrong password":    {config: login("wrong"), failure: "refused the credentials of your Docker login."},
		"no password":         {config: "{}", failure: "; no credentials were sent."},
		"a wrong Secret": {
			config:  "{}",
			secrets: []string{login("wrong")},
			failure: `it refused the credentials of the Secret "s0".`,
		},
		"a missing tag": {config: "{}", secrets: []string{login("right")}, absent: true, failure: "has no such tag"},
		"a missing tag, then a wrong password": {
			config:  login("wrong"),
			secrets: []string{login("right"), login("wrong")},
			absent:  true,
			failure: "has no such tag",
		},
		"a missing helper": {config: `{"credsStore": "gone"}`, failure: "docker-credential-gone"},
		"another registry's": {
			config:  "{}",
			secrets: []string{imagetest.DockerConfig("127.0.0.1:1", "user", "right")},
			failure: `no credentials were sent; the Secret "s0" has no credentials for this image`,
		},
	} {
		configure(c.config)
		request := profile.ImageRequest{Name: name}
		if c.absent {
			request.Name += "-absent"
		}
		for i, text := range c.secrets {
			data := map[string][]byte{corev1.DockerConfigJsonKey: []byte(text)}
			secret := corev1.Secret{Type: corev1.SecretTypeDockerConfigJson, Data: data}
			secret.Name = fmt.Sprint("s", i)
			request.Secrets = append(request.Secrets, secret)
		}
		_, err := newStore(t).Pull(t.Context(), request)
		if (err == nil) != (c.failure == "") || !strings.Contains(fmt.Sprint(err), c.failure) {
			t.Errorf("%s: the error is %v", title, err)
		}
	}
	// A missing helper does not block a public image.
	configure(`{"credsStore": "gone"}`)
	pull(t, newStore(t), imagetest.NewRegistry(t).Push("public:1", version(t, "a")))
}

// notSent stands for the network, and sends nothing.
type notSent struct{}

var errNotSent = errors.New("the request was let through")

func (notSent) RoundTrip(*http.Request) (*http.Response, error) { return nil, errNotSent }

func TestPlainHTTPIsOnlyForLoopback(t *testing.T) {
	for url, want := range map[string]error{
		"http://localhost:5000/v2/":      errNotSent,
		"http://127.0.0.2/v2/":           errNotSent,
		"http://[::1]:5000/v2/":          errNotSent,
		"https://registry.invalid/v2/":   errNotSent,
		"http://registry.invalid/v2/":    errPlainHTTP,
		"http://localhost.invalid/v2/":   errPlainHTTP,
		"http://192.168.255.1:5000/v2/":  errPlainHTTP,
		"http://127.0.0.1.invalid/token": errPlainHTTP,
	} {
		request := httptest.NewRequest(http.MethodGet, url, nil)
		//nolint:bodyclose // There is never a response.
		if _, err := (httpsUnlessLoopback{next: notSent{}}).RoundTrip(request); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", url, err, want)
		}
	}
}

func TestLayersComeInParallelAndABrokenDownloadIsRepeated(t *testing.T) {
	t.Parallel()
	image := imageOf(t, entries{file("a", "1")}, entries{file("b", "2")}, entries{file("c", "3")})
	registry := imagetest.NewRegistry(t)
	name := registry.Push("app:1", image)
	var requests atomic.Int32
	allAsked := make(chan struct{})
	registry.Intercept(onLayers(t, image, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		number := requests.Add(1)
		if number == 3 {
			close(allAsked)
			sendHalf(w, r, next)
			return
		}
		select {
		case <-allAsked:
			next.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}))
	store := newStore(t)
	if files := filesOf(t, pull(t, store, name)); len(files) != 3 || requests.Load() != 4 {
		t.Errorf("%d downloads gave %v", requests.Load(), files)
	}
	shown := []string{"Pulling " + name, "[====================]", "unpacking   " + name, "bars: []\nPulled"}
	for _, want := range shown {
		if !strings.Contains(said(store), want) {
			t.Errorf("the user did not see %q:\n%s", want, said(store))
		}
	}
}

func TestAnInterruptedPullKeepsOnlyWholeLayers(t *testing.T) {
	t.Parallel()
	image := imageOf(t, entries{file("a", noise(1<<20))})
	registry := imagetest.NewRegistry(t)
	name := registry.Push("app:1", image)
	ctx, interrupt := context.WithCancel(t.Context())
	var requests atomic.Int32
	registry.Intercept(onLayers(t, image, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if requests.Add(1) > 1 {
			next.ServeHTTP(w, r)
			return
		}
		sendHalf(w, r, next)
		interrupt()
		<-r.Context().Done()
	}))
	store := newStore(t)
	if _, err := store.Pull(ctx, profile.ImageRequest{Name: name}); !errors.Is(err, context.Canceled) {
		t.Fatalf("the error is %v", err)
	}
	requireEmpty(t, store)

	// A process that is killed cannot clean up, so the next pull does.
	check(t, os.MkdirAll(store.path(partialDir, store.list(locksDir)[0]+"-killed", "files"), 0o700))
	pull(t, store, name)
	if left := store.list(partialDir); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestRunsAtOnceDownloadASharedLayerOnce(t *testing.T) {
	t.Parallel()
	base := entries{file("base", noise(1<<20))}
	registry := imagetest.NewRegistry(t)
	names := []string{
		registry.Push("a:1", imageOf(t, base, entries{file("a", "")})),
		registry.Push("b:1", imageOf(t, base, entries{file("b", "")})),
	}
	var downloads atomic.Int32
	registry.Intercept(onLayers(t, imageOf(t, base), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		downloads.Add(1)
		next.ServeHTTP(w, r)
	}))
	cache := scratch(t)
	var runs sync.WaitGroup
	for i := range 4 {
		store := storeIn(t, cache)
		runs.Go(func() {
			if _, err := store.Pull(t.Context(), profile.ImageRequest{Name: names[i%2]}); err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	if usage := storeIn(t, cache).Usage(); downloads.Load() != 1 || usage.Size != 1<<20 || len(usage.Images) != 2 {
		t.Errorf("%d downloads gave %+v", downloads.Load(), usage)
	}
}

func TestPruneSparesWhatIsInUseOrShared(t *testing.T) {
	t.Parallel()
	base := entries{file("base", "1234567890").WithOwner(1000, 1000)}
	registry := imagetest.NewRegistry(t)
	running := registry.Push("running:1", imageOf(t, base, entries{file("a", "1")}))
	idle := registry.Push("idle:1", imageOf(t, base, entries{file("b", "22")}))
	other := registry.Push("other:1", imageOf(t, base, entries{file("c", "333")}))
	ended := newStore(t)
	pull(t, ended, idle)
	pull(t, ended, other)
	ended.Close()
	cluster := storeIn(t, ended.options.Cache)
	image := pull(t, cluster, running)
	requirePruned := func(want Pruned, names ...string) {
		t.Helper()
		if diff := cmp.Diff(want, must(ended.Prune(t.Context(), names...))(t)); diff != "" {
			t.Error(diff)
		}
	}

	requirePruned(Pruned{Removed: []string{other}, Freed: 3}, other)
	requirePruned(Pruned{Removed: []string{idle}, InUse: []string{running}, Freed: 2})
	if files := filesOf(t, image); len(files) != 2 {
		t.Errorf("the running image has %v", files)
	}
	cluster.Close()
	requirePruned(Pruned{Removed: []string{running}, Freed: 11})
	requireEmpty(t, ended)
	if _, err := ended.Prune(t.Context(), idle); !errors.Is(err, ErrNotCached) {
		t.Errorf("the error is %v", err)
	}
}

func TestPruneGoesOnAfterAStoreThatItCannotFree(t *testing.T) {
	t.Parallel()
	store := newStore(t)
	pull(t, store, imagetest.NewRegistry(t).Push("app:1", version(t, "a")))
	store.Close()
	// This name sorts first, and not even root can open a folder for writing.
	stuck := filepath.Join(store.options.Cache, storeFormat+"0", lockFile)
	check(t, os.MkdirAll(stuck, 0o700))
	_, err := store.Prune(t.Context())
	requireError(t, err, stuck)
	requireEmpty(t, store)
}
