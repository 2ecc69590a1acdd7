//go:build operators && linux

package operators

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/prometheus/procfs"

	"muster.dev/muster/test/rig"
)

// operator is how to run an operator, and what differs between its jobs and those of the others.
type operator struct {
	program string
	flags   []string
	// crds are files of the module.
	module string
	crds   []string
	// example is a job of four pods that each take a whole node.
	example string
	// group is the format of the name of a job's PodGroup.
	group string
	// running is the condition of a job that runs.
	running string
	// finishers selects the pods whose success ends a job. Without any, a job runs until it is deleted.
	finishers string
	// workers selects the pods that the operator replaces once they are gone, and perhaps when they have failed.
	workers               string
	replacesFailedWorkers bool
	// urgent and fragile are merge patches. One gives a job that class, and the other makes it bear the least.
	urgent, fragile string
	// suspend is the format of a merge patch that sets whether a job is suspended.
	suspend string
	// findings has a pattern for each thing that the auditor is to find, in order. It must find nothing else.
	findings []string
}

const (
	urgentInKubeflow  = "spec: {runPolicy: {schedulingPolicy: {priorityClass: urgent}}}"
	suspendInKubeflow = "spec: {runPolicy: {suspend: %t}}"
)

var trainingOperator = operator{
	program:               "training",
	module:                "github.com/kubeflow/training-operator",
	crds:                  []string{"manifests/base/crds/kubeflow.org_pytorchjobs.yaml"},
	example:               "pytorchjob.yaml",
	group:                 "%s",
	running:               "Running",
	finishers:             "training.kubeflow.org/replica-type",
	workers:               "training.kubeflow.org/replica-type=worker",
	replacesFailedWorkers: true,
	urgent:                urgentInKubeflow,
	suspend:               suspendInKubeflow,
	// Such a job fails for good if the operator so much as sees one of its pods terminate.
	fragile: "spec: {pytorchReplicaSpecs: {Master: {restartPolicy: Never}, Worker: {restartPolicy: Never}}}",
}

var mpiOperator = operator{
	program:   "mpi",
	flags:     []string{"--gang-scheduling=volcano"},
	module:    "github.com/kubeflow/mpi-operator",
	crds:      []string{"manifests/base/kubeflow.org_mpijobs.yaml"},
	example:   "mpijob.yaml",
	group:     "%s",
	running:   "Running",
	finishers: "training.kubeflow.org/job-role=launcher",
	workers:   "training.kubeflow.org/job-role=worker",
	urgent:    urgentInKubeflow,
	suspend:   suspendInKubeflow,
	fragile:   "spec: {runPolicy: {backoffLimit: 0}}",
}

// kubeRay gets only RayClusters, since for a RayJob or RayService it would dial the dashboard of the head.
var kubeRay = operator{
	program: "ray-operator",
	flags: []string{
		"--batch-scheduler=volcano",
		"--metrics-addr=0",
		"--health-probe-bind-address=0",
		"--enable-leader-election=false",
	},
	module: "github.com/ray-project/kuberay/ray-operator",
	crds: []string{
		"config/crd/bases/ray.io_rayclusters.yaml",
		"config/crd/bases/ray.io_rayjobs.yaml",
		"config/crd/bases/ray.io_rayservices.yaml",
	},
	example:               "raycluster.yaml",
	group:                 "ray-%s-pg",
	running:               "HeadPodReady",
	workers:               "ray.io/node-type=worker",
	replacesFailedWorkers: true,
	urgent:                "metadata: {labels: {ray.io/priority-class-name: urgent}}",
	suspend:               "spec: {suspend: %t}",
}

func (o operator) crdFiles(t *testing.T) (paths []string) {
	dir := must(rig.Go("programs", "list", "-m", "-f", "{{.Dir}}", o.module))(t)
	for _, file := range o.crds {
		paths = append(paths, filepath.Join(dir, file))
	}
	return paths
}

// listeners returns the TCP addresses on which a process listens.
func listeners(t *testing.T, pid int) (addresses []string) {
	const listening = 0x0A
	proc := must(procfs.NewDefaultFS())(t)
	open := must(must(proc.Proc(pid))(t).FileDescriptorTargets())(t)
	// A kernel without IPv6 has no such table.
	ipv6, _ := proc.NetTCP6()      //nolint:staticcheck // It is deprecated for being slow, and this table is short.
	ipv4 := must(proc.NetTCP())(t) //nolint:staticcheck // The same holds here.
	for _, socket := range append(ipv4, ipv6...) {
		if socket.St == listening && slices.Contains(open, fmt.Sprintf("socket:[%d]", socket.Inode)) {
			addresses = append(addresses, fmt.Sprint(socket.LocalAddr, ":", socket.LocalPort))
		}
	}
	return addresses
}
