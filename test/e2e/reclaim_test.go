//go:build slow

package e2e

import (
	"slices"
	"strings"
	"sync"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/access"
	"muster.dev/muster/internal/client/install"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/local/cluster"
	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/internal/verify/faults"
)

func TestReclaimUnderAllFaults(t *testing.T) {
	t.Parallel()
	c := startInstallation(t)
	c.run("", "muster install --image "+testImage)
	c.startAudit()
	controller := c.startFaultyController()
	c.run("", "kubectl create -f testdata/reclaim/teams.yaml")
	c.run("", "muster submit testdata/reclaim/borrowers.yaml")
	c.until("", "kubectl -n guests get pods -o jsonpath={.items[*].status.phase}", "^Running Running Running$")

	c.run("", "muster submit testdata/reclaim/owner.yaml")
	c.until("", "kubectl -n default get pods -o jsonpath={.items[*].status.phase}", "^Running$")
	const evicted = "evicted for default/owner"
	c.until("", "kubectl -n guests get job.batch/plain -o jsonpath={.status.conditions}", evicted)
	c.until("", "kubectl -n guests get vcjob/gang -o jsonpath={.status.state.message}", evicted)

	c.run("", "kubectl -n default delete vcjob/owner")
	c.until("", "kubectl -n guests get job.batch/plain -o jsonpath={.status.conditions[*].type}", "Complete$")
	c.until("", "kubectl -n guests get vcjob/gang -o jsonpath={.status.state.phase}", "^Completed$")
	controller.calm()
	c.wantCleanAudit()
	c.await(c.replicas[0].log, ".")
	c.wantNoMissingRight()
	history := must(c.recorder.History(t.Context()))(t)
	if got := slices.Compact(gracefulEvictions(history, evicted)); len(got) != 3 {
		t.Errorf("want the three borrowing pods marked, and then deleted with their grace period; got %v", got)
	}
}

// gracefulEvictions returns the pods that had their mark before they were deleted with the manifests' grace period.
func gracefulEvictions(history *audit.History, message string) (names []string) {
	const grace = 45
	marked := map[string]bool{}
	for _, w := range history.Writes {
		pod, isPod := w.Object.(*corev1.Pod)
		if !isPod {
			continue
		}
		condition := tracking.Condition(pod, corev1.DisruptionTarget)
		if pod.DeletionTimestamp == nil {
			marked[pod.Name] = condition.Status == corev1.ConditionTrue && strings.Contains(condition.Message, message)
		} else if marked[pod.Name] && ptr.Deref(pod.DeletionGracePeriodSeconds, 0) == grace {
			names = append(names, pod.Name)
		}
	}
	slices.Sort(names)
	return names
}

// faultyController has the installed account's rights, and is started again after each crash.
type faultyController struct {
	*installation
	proxy *faults.Proxy
	mu    sync.Mutex
	// process is nil once there are to be no more crashes.
	process *cluster.Process
}

func (c *installation) startFaultyController() *faultyController {
	t := c.t
	accounts := c.client.CoreV1().ServiceAccounts(install.Namespace)
	request := &authenticationv1.TokenRequest{}
	token := must(accounts.CreateToken(t.Context(), install.Name, request, metav1.CreateOptions{}))(t)
	account := rest.CopyConfig(c.Config)
	account.BearerToken = token.Status.Token
	f := &faultyController{installation: c}
	f.proxy = must(faults.Start(account, faults.Options{
		Mix:      must(faults.Parse("all", true))(t),
		Seed:     1,
		OnCrash:  f.crash,
		OnCreate: c.recorder.NoteCreate,
		OnDelete: c.recorder.NoteDelete,
		OnFault:  func(fault faults.Name, request string) { c.recorder.NoteFault(string(fault), request) },
	}))(t)
	t.Cleanup(f.proxy.Stop)
	t.Cleanup(f.calm)
	check(t, access.WriteKubeconfig(f.proxy.Config, c.Path("faulty")))
	// Each start adds to the same log.
	c.replicas = append(c.replicas, &replica{logFile: c.Path("logs/" + string(cluster.MusterController) + ".log")})
	f.mu.Lock()
	defer f.mu.Unlock()
	f.start()
	return f
}

func (f *faultyController) start() {
	var err error
	f.process, err = f.StartJobController(cluster.Muster, f.Path("faulty"))
	if err != nil {
		f.t.Errorf("start the controller: %v", err)
	}
}

func (f *faultyController) crash() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.process != nil {
		f.process.Kill()
		f.start()
	}
}

func (f *faultyController) calm() {
	f.proxy.Calm()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.process = nil
}
