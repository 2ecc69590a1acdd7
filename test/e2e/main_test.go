// Package e2e tests the muster binary and its real control plane. The test binary is
// that binary too: it runs itself under the name muster, and as kubectl.
package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	componentcli "k8s.io/component-base/cli"
	kubectl "k8s.io/kubectl/pkg/cmd"

	"muster.dev/muster/internal/cli"
	"muster.dev/muster/internal/local/cluster"
	"muster.dev/muster/internal/local/controlplane"
)

// patience only ends a test that would hang. It is far above what any step needs on a busy machine.
const patience = 2 * time.Minute

var programs = controlplane.Programs

func TestMain(m *testing.M) {
	if strings.HasSuffix(filepath.Base(os.Args[0]), "-muster") {
		os.Exit(cli.Main(programs))
	}
	testscript.Main(busier{M: m}, map[string]func(){
		"muster":  func() { os.Exit(cli.Main(programs)) },
		"kubectl": func() { os.Exit(componentcli.Run(kubectl.NewDefaultKubectlCommand())) },
		"socket":  socketMain,
	})
}

// busier runs more tests at once than two cores would get, since many mostly wait for a lease or a back-off.
type busier struct{ *testing.M }

// Run parses the command line, so a -parallel there still wins.
func (b busier) Run() int {
	_ = flag.Set("test.parallel", fmt.Sprint(max(4, runtime.GOMAXPROCS(0))))
	return b.M.Run()
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually repeats attempt until it passes, and returns its last error if it never does.
func eventually(ctx context.Context, attempt func() error) (last error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// Many attempts start a program. At a fixed pace they would take the cores from what they wait for.
	pace := wait.Backoff{Duration: 20 * time.Millisecond, Factor: 1.5, Steps: 10, Cap: 500 * time.Millisecond}
	_ = pace.DelayFunc().Until(ctx, true, true, func(context.Context) (bool, error) {
		last = attempt()
		return last == nil, nil
	})
	return last
}

// apiServer is etcd and an API server, with nothing else running until a test starts it.
type apiServer struct {
	*cluster.Cluster
	client kubernetes.Interface
}

func startAPIServer(t *testing.T, args ...string) apiServer {
	options := cluster.Options{Executable: must(exec.LookPath("muster"))(t), APIServerArgs: args}
	local := must(cluster.Start(t.Context(), options))(t)
	t.Cleanup(func() { check(t, local.Stop()) })
	return apiServer{Cluster: local, client: must(kubernetes.NewForConfig(local.Config))(t)}
}

func (s apiServer) createNamespace(ctx context.Context, name string) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if _, err := s.client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
		return err
	}
	return s.PrepareNamespace(ctx, name)
}
