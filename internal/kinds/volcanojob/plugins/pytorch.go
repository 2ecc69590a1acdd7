package plugins

import (
	"flag"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
)

// waitScript takes the host, the port and the seconds to wait.
const waitScript = `end=$(($(date +%s) + $3))
until nc -z -w 2 "$1" "$2"; do
  if [ "$(date +%s)" -ge "$end" ]; then echo "$1:$2 did not answer within $3 seconds" >&2; exit 1; fi
  sleep 2
done`

func pytorch(job *volcano.Job, flags *flag.FlagSet) plugin {
	master := flags.String("master", "master", "")
	worker := flags.String("worker", "worker", "")
	port := flags.Int("port", 23456, "")
	wait := flags.Bool("wait-master-enabled", false, "")
	patience := flags.Int("wait-master-timeout", 300, "")
	waitImage := flags.String("wait-master-image", "busybox:1.36.1", "")
	return plugin{
		implies: []string{"svc"},
		ports: func(pod *corev1.Pod, _ *volcano.TaskSpec) {
			if task(job, *master) != nil {
				ordinary(pod).declare("pytorchjob-port", *port)
			}
		},
		apply: func(pod *corev1.Pod, t *volcano.TaskSpec, index int) {
			leader := task(job, *master)
			if leader == nil {
				return
			}
			ordinary(pod).set("MASTER_ADDR", address(job, leader, 0))
			ordinary(pod).set("MASTER_PORT", *port)
			ordinary(pod).set("WORLD_SIZE", replicas(leader)+replicas(task(job, *worker)))
			switch t.Name {
			case *master:
				ordinary(pod).set("RANK", 0)
			case *worker:
				ordinary(pod).set("RANK", index+1)
				if *wait {
					pod.Spec.InitContainers = append(
						pod.Spec.InitContainers,
						corev1.Container{
							Name:  "wait-for-master",
							Image: *waitImage,
							Command: []string{
								"sh",
								"-c",
								waitScript,
								"wait-for-master",
								address(job, leader, 0),
								strconv.Itoa(*port),
								strconv.Itoa(*patience),
							},
						},
					)
				}
			}
		},
	}
}
