package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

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

const testImage = "example.com/muster-controller:test"

// leading is in the metrics of the replica that leads.
const leading = `^muster_leader 1$`

// installation is a cluster with simulated nodes, and with no Muster until a test installs it.
type installation struct {
	apiServer
	t        *testing.T
	recorder *audit.Recorder
	replicas []*replica
}

func startInstallation(t *testing.T, apiServerArgs ...string) *installation {
	apiServerArgs = append(apiServerArgs, "--enable-admission-plugins=OwnerReferencesPermissionEnforcement")
	c := &installation{t: t, apiServer: startAPIServer(t, apiServerArgs...)}
	nodes := node.Shapes(1, 4, nil, map[string]string{"pool": "workers"})
	config := node.Config{Options: profile.Options{Simulation: &profile.Simulation{Duration: "100ms"}}}
	check(t, c.StartNodes(t.Context(), nodes, config, func(podlog.Line) {}))
	return c
}

// try runs muster or kubectl as the administrator. Words are split at spaces.
func (c *installation) try(input, line string) (string, error) {
	words := strings.Fields(line)
	cmd := exec.CommandContext(c.t.Context(), words[0], words[1:]...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig(), "KUBECACHEDIR="+c.Path("cache"))
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", line, err, output)
	}
	return string(output), err
}

func matchAll(text string, patterns []string) error {
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
			return fmt.Errorf("nothing matches %q in:\n%s", pattern, text)
		}
	}
	return nil
}

// run is for a command that must succeed, with output that matches.
func (c *installation) run(input, line string, patterns ...string) string {
	c.t.Helper()
	output := must(c.try(input, line))(c.t)
	check(c.t, matchAll(output, patterns))
	return output
}

// createWithKubectl starts the input with a document marker, or kubectl would take YAML in braces for JSON.
func (c *installation) createWithKubectl(manifest string) {
	c.t.Helper()
	c.run("---\n"+manifest, "kubectl create -f -")
}

func (c *installation) refused(input, line string, patterns ...string) {
	c.t.Helper()
	output, err := c.try(input, line)
	check(c.t, matchAll(output, patterns))
	if err == nil {
		c.t.Fatalf("%s succeeded:\n%s", line, output)
	}
}

func (c *installation) until(input, line string, patterns ...string) {
	c.t.Helper()
	check(c.t, eventually(c.t.Context(), func() error {
		output, _ := c.try(input, line)
		return matchAll(output, patterns)
	}))
}

// allowEvictions waits for the queue root, since admission does not. A server holds up creates for a new CRD.
func (c *installation) allowEvictions(causes string) {
	c.t.Helper()
	c.until("", "kubectl annotate --overwrite queue root muster.dev/evict="+causes, `/root annotated$`)
}

// replica is what a kubelet would make of the installed Deployment.
type replica struct {
	*cluster.Process
	name, logFile, metricsAddress, healthAddress string
	// excused is how much of its log says nothing about its rights.
	excused int
}

func (c *installation) startReplica() *replica {
	r, args := c.prepareReplica()
	r.Process = must(c.StartProgram(r.name, cluster.MusterController, args...))(c.t)
	return r
}

// prepareReplica returns the arguments of a process that is to run in the cluster's folder.
func (c *installation) prepareReplica() (*replica, []string) {
	t := c.t
	ctx := c.t.Context()
	name := fmt.Sprint("replica-", len(c.replicas))
	pod := getNamed(t, c.client.AppsV1().Deployments(install.Namespace).Get, install.Name).Spec.Template.Spec
	accounts := c.client.CoreV1().ServiceAccounts(install.Namespace)
	request := &authenticationv1.TokenRequest{}
	token := must(accounts.CreateToken(ctx, pod.ServiceAccountName, request, metav1.CreateOptions{}))(t)
	account := rest.CopyConfig(c.Config)
	account.BearerToken = token.Status.Token
	if c.recorder != nil {
		// Only a proxy can tell the auditor which deletes are the controller's.
		options := faults.Options{OnCreate: c.recorder.NoteCreate, OnDelete: c.recorder.NoteDelete}
		proxy := must(faults.Start(account, options))(t)
		t.Cleanup(proxy.Stop)
		account = proxy.Config
	}
	check(t, access.WriteKubeconfig(account, c.Path(name)))
	defaults := getNamed(t, c.client.CoreV1().ConfigMaps(install.Namespace).Get, pod.Volumes[0].ConfigMap.Name)
	check(t, os.WriteFile(c.Path(name+".yaml"), []byte(defaults.Data["defaults.yaml"]), 0o600))
	r := &replica{
		name:           name,
		logFile:        c.Path("logs/" + name + ".log"),
		metricsAddress: freeAddress(t),
		healthAddress:  freeAddress(t),
	}
	args := slices.Concat(pod.Containers[0].Args, []string{
		"--kubeconfig=" + name,
		"--defaults-file=" + name + ".yaml",
		"--leader-elect-namespace=" + install.Namespace,
		"--metrics-bind-address=" + r.metricsAddress,
		"--health-probe-bind-address=" + r.healthAddress,
	})
	c.replicas = append(c.replicas, r)
	return r, args
}

var lastPort atomic.Int32

// freeAddress lies below the range from which the system hands out ports, so that nothing takes it meanwhile.
func freeAddress(t *testing.T) string {
	for {
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", 20000+lastPort.Add(1)))
		if err == nil {
			check(t, listener.Close())
			return listener.Addr().String()
		}
	}
}

func (r *replica) log() string {
	data, _ := os.ReadFile(r.logFile)
	return string(data)
}

func (r *replica) metrics() string { return fetch(r.metricsAddress + "/metrics") }

func (r *replica) health() string {
	return fetch(r.healthAddress+"/healthz") + " " + fetch(r.healthAddress+"/readyz")
}

func fetch(address string) string {
	reply, err := http.Get("http://" + address)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = reply.Body.Close() }()
	data, _ := io.ReadAll(reply.Body)
	return string(data)
}

func (c *installation) await(text func() string, patterns ...string) {
	c.t.Helper()
	check(c.t, eventually(c.t.Context(), func() error { return matchAll(text(), patterns) }))
}

func (c *installation) startAudit() {
	c.recorder = must(audit.Record(c.t.Context(), must(restapi.New(c.Config, "audit"))(c.t).Client))(c.t)
}

func (c *installation) wantCleanAudit() {
	history := must(c.recorder.AwaitSettled(c.t.Context()))(c.t)
	if found := audit.Judge(history); slices.ContainsFunc(found, audit.Finding.Broken) || !history.End.Settled {
		c.t.Fatal(audit.Report(history, found))
	}
}

func (c *installation) wantNoMissingRight() {
	forbidden := regexp.MustCompile(`.*is forbidden: (User|cannot set).*`)
	for _, r := range c.replicas {
		if line := forbidden.FindString(r.log()[r.excused:]); line != "" {
			c.t.Errorf("the controller lacks a right: %s", line)
		}
	}
}

// wantNoNoise looks for what client-go logs when it is wrapped or shut down wrongly.
func (c *installation) wantNoNoise() {
	noise := regexp.MustCompile(`.*(unable to cancel request|broadcaster already stopped).*`)
	for _, r := range c.replicas {
		if line := noise.FindString(r.log()); line != "" {
			c.t.Errorf("the controller logged: %s", line)
		}
	}
}

// startDeployments starts the stock controllers that make the pods of Deployments, which this cluster starts without.
func (c *installation) startDeployments() {
	args := cluster.ControllerManagerArgs(c.Kubeconfig(), "deployment-controller", "replicaset-controller")
	must(c.StartProgram("deployments", cluster.ControllerManager, args...))(c.t)
}
