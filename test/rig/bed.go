//go:build linux

package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/access"
	"muster.dev/muster/internal/client/install"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/local/cluster"
	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/internal/verify/faults"
)

// Bed is a local cluster on which Muster is installed as on a real one.
type Bed struct {
	*cluster.Cluster
	Stock  kubernetes.Interface
	Custom client.Client
	// Recorder is set once the controller runs.
	Recorder   *audit.Recorder
	executable string
}

// StartBed starts only the API server, which stops with the test. The executable is that of cmd/muster.
func StartBed(t *testing.T, executable string) *Bed {
	local, err := cluster.Start(t.Context(), cluster.Options{Executable: executable})
	Check(t, err)
	t.Cleanup(func() { Check(t, local.Stop()) })
	b := &Bed{Cluster: local, executable: executable}
	b.Stock, err = kubernetes.NewForConfig(local.Config)
	Check(t, err)
	types := runtime.NewScheme()
	Check(t, errors.Join(scheme.AddToScheme(types), scheduling.AddToScheme(types)))
	b.Custom, err = client.New(local.Config, client.Options{Scheme: types})
	Check(t, err)
	return b
}

// Muster runs a command on the cluster. It returns the output of one that fails too.
func (b *Bed) Muster(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, b.executable, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+b.Kubeconfig(), "KUBECACHEDIR="+b.Path("cache"))
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return string(output), err
}

// Install gives the controller the installed account's rights, and a proxy that tells the auditor its deletes.
func (b *Bed) Install(t *testing.T) {
	ctx := t.Context()
	_, err := b.Muster(ctx, "install", "--image=example.com/muster-controller:test")
	Check(t, err)
	// The policy that was installed takes a moment to come into force, and this waits for it.
	Check(t, b.GateVolcanoPods(ctx, true))
	api, err := restapi.New(b.Config, "audit")
	Check(t, err)
	b.Recorder, err = audit.Record(ctx, api.Client)
	Check(t, err)
	accounts := b.Stock.CoreV1().ServiceAccounts(install.Namespace)
	token, err := accounts.CreateToken(ctx, install.Name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	Check(t, err)
	account := rest.CopyConfig(b.Config)
	account.BearerToken = token.Status.Token
	options := faults.Options{OnCreate: b.Recorder.NoteCreate, OnDelete: b.Recorder.NoteDelete}
	proxy, err := faults.Start(account, options)
	Check(t, err)
	t.Cleanup(proxy.Stop)
	Check(t, access.WriteKubeconfig(proxy.Config, b.Path("account")))
	_, err = b.StartJobController(cluster.Muster, b.Path("account"))
	Check(t, err)
}

// Create creates each object of a YAML stream.
func (b *Bed) Create(t *testing.T, documents string) {
	t.Helper()
	for document := range strings.SplitSeq(documents, "\n---\n") {
		obj := &unstructured.Unstructured{}
		Check(t, yaml.Unmarshal([]byte(document), obj))
		Check(t, b.Custom.Create(t.Context(), obj))
	}
}

// CreateFile is Create for the objects in a file.
func (b *Bed) CreateFile(t *testing.T, path string) {
	t.Helper()
	documents, err := os.ReadFile(path)
	Check(t, err)
	b.Create(t, string(documents))
}

// KeepEvidence saves the components' logs and the history, which go test keeps if it is given -artifacts.
func (b *Bed) KeepEvidence(t *testing.T) {
	Check(t, os.CopyFS(t.ArtifactDir(), os.DirFS(b.Path("logs"))))
	file, err := os.Create(filepath.Join(t.ArtifactDir(), "history.jsonl"))
	Check(t, err)
	history, err := b.Recorder.History(t.Context())
	Check(t, err)
	Check(t, errors.Join(history.Save(file), file.Close()))
}
