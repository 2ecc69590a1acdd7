package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/rogpeppe/go-internal/testscript"

	"muster.dev/muster/internal/local/image/imagetest"
	"muster.dev/muster/internal/local/sandbox"
)

// TestImages gives each script a registry of its own, whose address replaces $REGISTRY in its files.
// $LOGIN becomes a Docker configuration with its password. The condition [range] holds if pods have many users.
func TestImages(t *testing.T) {
	t.Parallel()
	needIsolation(t)
	tools := imagetest.Layer(t, imagetest.Programs(t, "sh", "cat", "id", "sleep", "stat", "touch"))
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/images",
		RequireExplicitExec: true,
		Setup:               func(env *testscript.Env) error { return setUpImages(t, env, tools) },
		Condition:           func(string) (bool, error) { return sandbox.Users().UIDs.Has(2000), nil },
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits,
			"empty": empty,
			"until": until,
			"up":    up,
			"offline": func(ts *testscript.TestScript, _ bool, _ []string) {
				ts.Value(scriptRegistry{}).(*imagetest.Registry).Close()
			},
		},
	})
}

type scriptRegistry struct{}

func setUpImages(t *testing.T, env *testscript.Env, tools v1.Layer) error {
	registry := imagetest.NewRegistry(t)
	outside := filepath.Join(env.WorkDir, "outside")
	app := imagetest.Image(t, v1.Config{
		Entrypoint: []string{"sh", "-c", `echo "$0" "$@"`, "entrypoint"},
		Cmd:        []string{"$(OWN)"},
		Env:        []string{"PATH=/bin", "OWN=image", "BOTH=image"},
		WorkingDir: "/app",
		User:       "app",
		StopSignal: "SIGUSR1",
		Volumes:    map[string]struct{}{"/data": {}},
	}, tools, imagetest.Layer(t, []imagetest.Entry{
		imagetest.File("etc/passwd", "root:x:0:0::/root:/bin/sh\napp:x:1000:1001::/home/app:/bin/sh\n"),
		imagetest.Dir("app").WithOwner(1000, 1001),
		imagetest.File("app/note", "from the image\n").WithOwner(1000, 1001),
		imagetest.Dir("data").WithMode(0o777),
	}))
	links := imagetest.Image(t, v1.Config{}, tools, imagetest.Layer(t, []imagetest.Entry{
		imagetest.Symlink("etc/hosts", outside+"/hosts"),
		imagetest.Symlink("dev", outside),
		imagetest.Symlink("proc", outside),
		imagetest.Symlink("out", outside),
		imagetest.Symlink("open-file", "/proc/self/fd/5"),
	}))
	registry.Push("app:latest", app)
	registry.Push("links:1", links)
	registry.RequirePassword("user", "password")
	env.Values[scriptRegistry{}] = registry

	cache := filepath.Join(env.WorkDir, "cache")
	env.Defer(func() { _ = sandbox.RemoveFromOutside(cache) })
	env.Setenv("XDG_CACHE_HOME", cache)
	env.Setenv("KUBECACHEDIR", filepath.Join(env.WorkDir, ".kube"))
	env.Setenv("REGISTRY", registry.Host)
	login := imagetest.DockerConfig(registry.Host, "user", "password")
	built := must(name.NewTag(registry.Host + "/built:latest"))(t)
	return errors.Join(
		os.Mkdir(outside, 0o755),
		tarball.WriteToFile(filepath.Join(env.WorkDir, "built.tar"), built, app),
		replaceInFiles(env.WorkDir, strings.NewReplacer("$REGISTRY", registry.Host, "$LOGIN", login)),
	)
}

func replaceInFiles(dir string, replacer *strings.Replacer) error {
	manifests, _ := filepath.Glob(filepath.Join(dir, "*.yaml"))
	logins, _ := filepath.Glob(filepath.Join(dir, "*.json"))
	for _, path := range append(manifests, logins...) {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(replacer.Replace(string(text))), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func TestWithoutUserNamespacesImagesAreRefusedAtOnce(t *testing.T) {
	output := refusalWithoutUserNamespaces(t, "up --images")
	check(t, matchAll(output, []string{"this machine cannot run images", "sysctl user.max_user_namespaces"}))
}
