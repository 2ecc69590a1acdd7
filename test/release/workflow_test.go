//go:build release

package release

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"sigs.k8s.io/yaml"
)

const workflowFile = ".github/workflows/release.yaml"

// These stand for what GitHub tells a run.
const (
	releaseTag = "v1.2.3-rc.1"
	repository = "Example/Muster"
	actor      = "releaser"
	token      = "token-of-the-run"
)

// step is one of a job in the workflow.
type step struct {
	Uses string         `json:"uses"`
	With map[string]any `json:"with"`

	Run string            `json:"run"`
	Env map[string]string `json:"env"`
}

func readJobs(t *testing.T) map[string]struct{ Steps []step } {
	var workflow struct {
		Jobs map[string]struct{ Steps []step }
	}
	check(t, yaml.Unmarshal(must(os.ReadFile("../../"+workflowFile))(t), &workflow))
	return workflow.Jobs
}

// stepOf returns the step of a job that runs commands. The others check the source out and install tools.
func stepOf(t *testing.T, job string) step {
	steps := slices.DeleteFunc(readJobs(t)[job].Steps, func(s step) bool { return s.Run == "" })
	if len(steps) != 1 {
		t.Fatalf("%d steps of the job %s run commands, and the tests know of one", len(steps), job)
	}
	return steps[0]
}

// execute runs the step as a runner would for the tag.
func (s step) execute(t *testing.T, source string) {
	run(t, source, "", "git", "tag", releaseTag)
	cmd := exec.CommandContext(t.Context(), "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", s.Run)
	cmd.Dir = source
	cmd.Env = append(
		os.Environ(),
		"GITHUB_ACTOR="+actor,
		"GITHUB_REF_NAME="+releaseTag,
		"GITHUB_REPOSITORY="+repository,
		"RUNNER_TEMP="+t.TempDir(),
	)
	expressions := strings.NewReplacer("${{ github.token }}", token, "${{ github.ref_name }}", releaseTag)
	for variable, value := range s.Env {
		cmd.Env = append(cmd.Env, variable+"="+expressions.Replace(value))
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("the step ended with %v:\n%s", err, output)
	}
}

func TestActionlintAcceptsTheWorkflow(t *testing.T) {
	run(t, "../..", "", "actionlint", workflowFile)
}

func TestTheWorkflowInstallsTheGoOfTheModule(t *testing.T) {
	module := string(must(os.ReadFile("../../go.mod"))(t))
	for title, job := range readJobs(t) {
		installsIt := func(s step) bool {
			version, _ := s.With["go-version"].(string)
			return strings.HasPrefix(s.Uses, "actions/setup-go@") && strings.Contains(module, "\ngo "+version+".")
		}
		if !slices.ContainsFunc(job.Steps, installsIt) {
			t.Errorf("the job %s does not install the release of Go that go.mod names", title)
		}
	}
}

func TestTheWorkflowPublishesAChartThatInstallsItsImage(t *testing.T) {
	needLinux(t)
	server := startRegistry(t)
	host := server.Listener.Addr().String()
	publish := stepOf(t, "packages")
	if strings.Contains(publish.Run, publish.Env["REGISTRY"]) {
		t.Fatal("the commands must name the registry only as $REGISTRY, so that a test can stand in for it")
	}
	publish.Env["REGISTRY"] = host
	publish.execute(t, cloneWithSmallController(t))

	image := host + "/example/muster/muster-controller:" + releaseTag
	login := remote.WithAuth(&authn.Basic{Username: actor, Password: token})
	trust := remote.WithTransport(server.Client().Transport)
	wantBothPlatforms(t, must(remote.Index(must(name.NewTag(image))(t), login, trust))(t))

	for _, variable := range []string{"HELM_CACHE_HOME", "HELM_CONFIG_HOME", "DOCKER_CONFIG"} {
		t.Setenv(variable, t.TempDir())
	}
	chart := "oci://" + host + "/example/muster/charts/muster"
	version := strings.TrimPrefix(releaseTag, "v")
	run(t, t.TempDir(), "image: "+image+"\n", "helm", "template", "muster", chart, "--version="+version,
		"--username="+actor, "--password="+token, "--namespace=muster-system")
}

// startRegistry starts one that wants TLS and the run's token, and has the programs of this test trust it.
func startRegistry(t *testing.T) *httptest.Server {
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != actor || password != token {
			w.Header().Set("WWW-Authenticate", `Basic realm="registry"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	authority := filepath.Join(t.TempDir(), "ca.pem")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	check(t, os.WriteFile(authority, certificate, 0o600))
	t.Setenv("SSL_CERT_FILE", authority)
	return server
}
