//go:build realnodes && linux

package realnodes

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	nodeutil "k8s.io/component-helpers/node/util"

	"muster.dev/muster/internal/local/cluster"
	"muster.dev/muster/internal/verify/audit"
)

// bed is a control plane with all the stock controllers, and the machines that have been booted for it.
type bed struct {
	*cluster.Cluster
	client   kubernetes.Interface
	apiPort  string
	machines map[string]*machine
	recorder *audit.Recorder
}

func startBed(t *testing.T) *bed {
	local := must(cluster.Start(t.Context(), cluster.Options{
		Executable: supply("muster"),
		Aliases:    []net.IP{hostAlias, apiService, nodeAddress(1), nodeAddress(2)},
		APIServerArgs: []string{
			"--authorization-mode=Node",
			"--enable-admission-plugins=NodeRestriction,OwnerReferencesPermissionEnforcement",
			"--audit-policy-file=" + must(filepath.Abs("testdata/audit-policy.yaml"))(t),
			"--audit-log-path=" + requestLog,
		},
	}))(t)
	b := &bed{
		Cluster:  local,
		client:   must(kubernetes.NewForConfig(local.Config))(t),
		apiPort:  must(url.Parse(local.Config.Host))(t).Port(),
		machines: map[string]*machine{},
	}
	t.Cleanup(func() { b.stop(t) })
	check(t, b.StartScheduler())
	args := append(cluster.ControllerManagerArgs(b.Kubeconfig(), "*"),
		"--root-ca-file=serving.crt",
		"--node-monitor-grace-period=30s",
	)
	must(b.StartProgram(string(cluster.ControllerManager), cluster.ControllerManager, args...))(t)
	serveNames(t, b.client)
	return b
}

// stop saves the logs of the control plane and the nodes' consoles, which go test keeps if it is given -artifacts.
func (b *bed) stop(t *testing.T) {
	for _, m := range b.machines {
		m.powerOff()
	}
	if err := os.CopyFS(t.ArtifactDir(), os.DirFS(b.Path("logs"))); err != nil {
		t.Error(err)
	}
	check(t, b.Stop())
}

// needNodes returns when the first nodes, and any others that have been booted, take pods.
func (b *bed) needNodes(t *testing.T, count int) {
	for number := 1; number <= count; number++ {
		if b.machines[nodeName(number)] == nil {
			b.boot(t, number)
		}
	}
	for name := range b.machines {
		check(t, eventually(t.Context(), func() error { return b.takesPods(t, name) }))
	}
}

func (b *bed) takesPods(t *testing.T, name string) error {
	node, err := b.client.CoreV1().Nodes().Get(t.Context(), name, metav1.GetOptions{})
	if err != nil {
		console, _ := os.ReadFile(b.Path("logs/" + name + ".log"))
		return fmt.Errorf("%w; its console ends with:\n%s", err, console[max(0, len(console)-4000):])
	}
	// A node is registered with the taint of one that is not ready.
	if len(node.Spec.Taints) > 0 {
		_, ready := nodeutil.GetNodeCondition(&node.Status, "Ready")
		return fmt.Errorf("%s has the taints %v, and the condition %v", name, node.Spec.Taints, ready)
	}
	return nil
}
