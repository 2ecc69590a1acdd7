package plugins

import (
	"flag"
	"strings"

	corev1 "k8s.io/api/core/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/kinds/podspec"
)

func mpi(job *volcano.Job, flags *flag.FlagSet) plugin {
	master := flags.String("master", "master", "")
	worker := flags.String("worker", "worker", "")
	sshPort := flags.Int("port", defaultSSHPort, "")
	return plugin{
		implies: []string{"svc", "ssh"},
		check:   needsTask(job, "master", master),
		apply: func(pod *corev1.Pod, t *volcano.TaskSpec, _ int) {
			workers := task(job, *worker)
			if t.Name == *master && workers == nil {
				return
			}
			podspec.All(pod).DeclarePort(port("mpijob-port", *sshPort))
			if t.Name == *master {
				podspec.All(pod).Set("MPI_HOST", strings.Join(addresses(job, workers), ","))
			}
		},
	}
}
