package cluster

import (
	"cmp"
	"fmt"
	"os"
	"strings"
)

// JobController is who runs the Jobs of a local cluster.
type JobController string

// The choices of JobController.
const (
	Muster  JobController = "muster"
	Builtin JobController = "builtin"
	None    JobController = "none"
)

var stockControllers = []string{
	"garbage-collector-controller", "namespace-controller", "serviceaccount-controller",
	"root-ca-certificate-publisher-controller", "clusterrole-aggregation-controller", "resourcequota-controller",
	"ttl-after-finished-controller", "cronjob-controller", "daemonset-controller", "pod-garbage-collector-controller",
	"disruption-controller", "node-lifecycle-controller", "taint-eviction-controller",
	"persistentvolume-binder-controller", "persistentvolumeclaim-protection-controller",
	"persistentvolume-protection-controller", "ephemeral-volume-controller", "resourceclaim-controller",
}

var replicaControllers = []string{"deployment-controller", "replicaset-controller", "statefulset-controller"}

// ControllerManagerArgs are the flags of a kube-controller-manager that runs the named
// controllers and serves nothing.
func ControllerManagerArgs(kubeconfig string, controllers ...string) []string {
	return []string{
		"--kubeconfig=" + kubeconfig,
		"--controllers=" + strings.Join(controllers, ","),
		"--leader-elect=false",
		"--secure-port=0",
	}
}

// Unthrottled are the flags that let kube-controller-manager do its best.
var Unthrottled = []string{"--kube-api-qps=-1", "--concurrent-job-syncs=32"}

func (c *Cluster) startStockControllers() error {
	args := append(ControllerManagerArgs(kubeconfigFile, stockControllers...), Unthrottled...)
	if c.options.Replicas {
		args = append(args, "--controllers="+strings.Join(replicaControllers, ","))
	}
	args = append(args, "--root-ca-file="+certFile)
	_, err := c.StartProgram(string(ControllerManager), ControllerManager, args...)
	return err
}

// StartScheduler starts kube-scheduler without its rate limit.
func (c *Cluster) StartScheduler() error {
	const configFile = "scheduler.yaml"
	config := fmt.Sprintf(`apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %s, qps: -1}
leaderElection: {leaderElect: false}
`, kubeconfigFile)
	if err := os.WriteFile(c.folder.path(configFile), []byte(config), 0o600); err != nil {
		return err
	}
	_, err := c.StartProgram(string(Scheduler), Scheduler, "--config="+configFile, "--secure-port=0")
	return err
}

// StartJobController starts Muster or the built-in Job controller in a process of its
// own, on the server that kubeconfig names.
func (c *Cluster) StartJobController(which JobController, kubeconfig string) (*Process, error) {
	if which == Builtin {
		args := append(ControllerManagerArgs(kubeconfig, "job-controller"), Unthrottled...)
		return c.StartProgram("job-controller", ControllerManager, args...)
	}
	args := []string{
		"--kubeconfig=" + kubeconfig,
		"--leader-elect=false",
		"--metrics-bind-address=" + cmp.Or(c.options.MetricsAddress, "0"),
		"--health-probe-bind-address=0",
		"--max-backoff=" + c.options.MaxBackOff.String(),
	}
	for flag, content := range c.options.ControllerFiles {
		file := "controller-" + flag
		if err := os.WriteFile(c.folder.path(file), content, 0o600); err != nil {
			return nil, err
		}
		args = append(args, "--"+flag+"="+file)
	}
	return c.StartProgram(string(MusterController), MusterController, args...)
}

// StartProgram starts a component that logs under name, and that stops with the cluster.
func (c *Cluster) StartProgram(name string, program Program, args ...string) (*Process, error) {
	return c.start(launch{name: name, program: program, args: args})
}
