//go:build operators && linux

package operators

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/access"
	"muster.dev/muster/internal/client/install"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/local/cluster"
	"muster.dev/muster/internal/local/node"
	"muster.dev/muster/internal/local/profile"
	"muster.dev/muster/internal/podlog"
	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/internal/verify/faults"
)

const (
	examples = "../../examples/operators"
	// nodes is also how many pods each example has.
	nodes = 4
)

// bed is a cluster as an operator's users have it: with the built-in Job controller, and Muster installed.
// Its pods run until a test ends them.
type bed struct {
	*cluster.Cluster
	operator    operator
	operatorPID int
	stock       kubernetes.Interface
	custom      client.Client
	recorder    *audit.Recorder
}

func startBed(t *testing.T, o operator) *bed {
	ctx := t.Context()
	local := must(cluster.Start(ctx, cluster.Options{Executable: binary("muster")}))(t)
	t.Cleanup(func() { check(t, local.Stop()) })
	b := &bed{Cluster: local, operator: o}
	b.stock = must(kubernetes.NewForConfig(local.Config))(t)
	types := runtime.NewScheme()
	check(t, errors.Join(corev1.AddToScheme(types), scheduling.AddToScheme(types)))
	b.custom = must(client.New(local.Config, client.Options{Scheme: types}))(t)
	// The garbage collector looks for new kinds only twice a minute, so all CRDs come before it starts.
	for _, file := range o.crdFiles(t) {
		b.createAll(t, file)
	}
	check(t, b.InstallCRDs(ctx))
	config := node.Config{Options: profile.Options{Simulation: &profile.Simulation{Duration: "forever"}}}
	check(t, b.StartNodes(ctx, node.Shapes(1, nodes, nil, nil), config, func(podlog.Line) {}))
	must(b.StartJobController(cluster.Builtin, b.Kubeconfig()))(t)
	must(b.muster(ctx, "install", "--image=example.com/muster-controller:test"))(t)
	// The policy that was installed takes a moment to come into force, and this waits for it.
	check(t, b.GateVolcanoPods(ctx, true))
	b.startMuster(t)
	b.createAll(t, filepath.Join(examples, "queue.yaml"))
	b.operatorPID = o.start(t, b.Kubeconfig())
	return b
}

func (b *bed) muster(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, binary("muster"), args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+b.Kubeconfig(), "KUBECACHEDIR="+b.Path("cache"))
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return string(output), nil
}

// startMuster gives the controller the installed account's rights, and a proxy that tells the auditor its deletes.
func (b *bed) startMuster(t *testing.T) {
	b.recorder = must(audit.Record(t.Context(), must(restapi.New(b.Config, "audit"))(t).Client))(t)
	accounts := b.stock.CoreV1().ServiceAccounts(install.Namespace)
	request := &authenticationv1.TokenRequest{}
	token := must(accounts.CreateToken(t.Context(), install.Name, request, metav1.CreateOptions{}))(t)
	account := rest.CopyConfig(b.Config)
	account.BearerToken = token.Status.Token
	options := faults.Options{OnCreate: b.recorder.NoteCreate, OnDelete: b.recorder.NoteDelete}
	proxy := must(faults.Start(account, options))(t)
	t.Cleanup(proxy.Stop)
	check(t, access.WriteKubeconfig(proxy.Config, b.Path("account")))
	must(b.StartJobController(cluster.Muster, b.Path("account")))(t)
}

func (b *bed) createAll(t *testing.T, file string) {
	for document := range strings.SplitSeq(string(must(os.ReadFile(file))(t)), "\n---\n") {
		obj := &unstructured.Unstructured{}
		check(t, yaml.Unmarshal([]byte(document), obj))
		check(t, b.custom.Create(t.Context(), obj))
	}
}

// keepEvidence saves the components' logs and the history, which go test keeps if it is given -artifacts.
func (b *bed) keepEvidence(t *testing.T) {
	check(t, os.CopyFS(t.ArtifactDir(), os.DirFS(b.Path("logs"))))
	file := must(os.Create(filepath.Join(t.ArtifactDir(), "history.jsonl")))(t)
	history := must(b.recorder.History(t.Context()))(t)
	check(t, errors.Join(history.Save(file), file.Close()))
}

func (b *bed) wantAudit(t *testing.T) {
	history := must(b.recorder.AwaitSettled(t.Context()))(t)
	found := audit.Judge(history)
	t.Log(audit.Report(history, found))
	matches := func(f audit.Finding, pattern string) bool { return regexp.MustCompile(pattern).MatchString(f.String()) }
	if !slices.EqualFunc(found, b.operator.findings, matches) || !history.End.Settled {
		t.Errorf("the run must settle, with the findings %q", b.operator.findings)
	}
}

func (b *bed) wantSilentOperator(t *testing.T) {
	if len(listeners(t, b.PIDs()[string(cluster.APIServer)])) == 0 {
		t.Error("not even the API server is found to listen")
	}
	if addresses := listeners(t, b.operatorPID); len(addresses) > 0 {
		t.Errorf("the operator listens on %v", addresses)
	}
}
