package plugins

import (
	"flag"
	"strings"

	corev1 "k8s.io/api/core/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
)

func mpi(job *volcano.Job, flags *flag.FlagSet) plugin {
	master := flags.String("master", "master", "")
	worker := flags.String("worker", "worker", "")
	port := flags.Int("port", defaultSSHPort, "")
	return plugin{
		implies: []string{"svc", "ssh"},
		check:   needsTask(job, "master", master),
		ports: func(pod *corev1.Pod, t *volcano.TaskSpec) {
			if t.Name != *master || task(job, *worker) != nil {
				all(pod).declare("mpijob-port", *port)
			}
		},
		apply: func(pod *corev1.Pod, t *volcano.TaskSpec, _ int) {
			if workers := task(job, *worker); t.Name == *master && workers != nil {
				all(pod).set("MPI_HOST", strings.Join(addresses(job, workers), ","))
			}
		},
	}
}
